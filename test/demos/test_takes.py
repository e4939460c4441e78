"""Trimming, bad takes and damage."""

import numpy as np
import pytest
from recordings import COMMAND, commands, every, line, load, number, record, robot, states
from support import layout_of

from otil_ros.demos.rest import idle_ends
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError

SWITCH = {"topic": "/grip", "type": "std_msgs/Float64", "fields": ["data"], "mode": "position"}


def take(folder, seconds, motion=line, more=(), **options):
    return record(
        folder, [*states(seconds, motion, 20), *commands(seconds, motion, 20), *more], **options
    )


def test_a_last_command_that_moves_nothing_is_kept(tmp_path):
    grips = [(t, "/grip", number(0.04 * (t < 2))) for t in every(20, 5)]
    bag = take(tmp_path, 5, lambda t: line(min(t, 1)), grips)
    [episode] = load(bag, robot(action=[COMMAND, SWITCH])).episodes
    assert episode.actions[:, 3].tolist() == [0.04] * 40 + [0] * 11


@pytest.mark.parametrize("noise", [0, 0.0001, 0.0005, "flicker"])
@pytest.mark.parametrize("ending", ["an insertion", "a finger"])
def test_only_rest_is_trimmed(noise, ending):
    rng, t = np.random.default_rng(1), np.arange(161) / 20
    path = np.array([0.5 * np.clip(t - 2, 0, 1), 0 * t, 0 * t]).T
    path[:, 0 if ending == "an insertion" else 2] += 0.004 * np.clip(t - 4, 0, 1)
    flicker = 0.0005 * (rng.random(path.shape) < 0.1)
    if noise == "flicker":
        path = 0.0005 * np.round(path / 0.0005) + flicker
    else:
        path += rng.normal(0, noise, path.shape)
    episode = Episode(path[:-1], np.empty((160, 0)), path[1:])
    head, tail = idle_ends(episode, layout_of(robot(action=[])))
    assert head == pytest.approx(39, abs=1)
    assert 50 <= tail <= (67 if noise else 60)


def test_takes_that_show_nothing_are_passed_over_and_named(tmp_path):
    for pace in (1, 0, 0.9, 0.02, 1.1):
        take(tmp_path, 2, lambda t, pace=pace: line(pace * t))
    record(tmp_path, states(2))
    demos = load(tmp_path)
    assert [episode.name[-1] for episode in demos.episodes] == ["1", "3", "5"]
    still, silent, slight = demos.passed_over
    assert still.endswith("0002: nothing moves in it")
    assert "0006: it has no topic /commands" in silent
    assert slight.endswith("0004: it hardly moves")
    assert load(tmp_path / "episode_0002").episodes[0].notes == ("nothing moves in it",)


def test_training_on_a_horizon_too_short_is_refused_with_the_value_to_set(tmp_path):
    take(tmp_path, 3.5)
    load(tmp_path).require_trainable()
    with pytest.raises(OtilError, match=r"lasts 3.5 s, and `horizon` is 2: set `horizon: 4`"):
        load(tmp_path, robot(horizon=2)).require_trainable()


def test_a_demo_with_pauses_keeps_its_middle(tmp_path):
    """It reaches down, comes up with the gripper closed, and goes down again to let go."""
    stages = [[0, 0, 0.04], [1, 0, 0.04], [0.1, 0, 0], [1, 0.1, 0.04]]

    def motion(t):
        stage, passed = divmod(min(t, 8.99), 4)
        start, end = np.array(stages[int(stage) : int(stage) + 2])
        return start + (end - start) * min(passed, 1)

    [episode] = load(take(tmp_path, 9, motion), robot(horizon=4)).episodes
    assert len(episode) == 180


def test_demos_that_would_be_padded_past_the_limit_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", observations=np.random.default_rng(0).random((200, 5, 3)))
    with pytest.raises(OtilError, match=r"padded to the horizon's 1,000,000 steps"):
        load(tmp_path, robot(horizon=50_000))


def test_a_flipped_bit_is_noticed_or_changes_nothing(tmp_path):
    [file] = take(tmp_path, 2, flush=8).glob("*.mcap")
    [clean] = load(tmp_path).episodes
    steps = np.hstack([clean.atoms, clean.next_states])
    whole, noticed = file.read_bytes(), 0
    for at in np.random.default_rng(0).integers(len(whole) * 8, size=60).tolist():
        damaged = bytearray(whole)
        damaged[at // 8] ^= 1 << at % 8
        file.write_bytes(damaged)
        [episode] = load(tmp_path).episodes
        found = np.hstack([episode.atoms, episode.next_states])
        assert all((steps == step).all(axis=1).any() for step in found)
        is_named = any(file.name in note for note in episode.notes)
        assert is_named or len(episode) == 40
        noticed += is_named and len(episode) >= 34
    assert noticed > 35
