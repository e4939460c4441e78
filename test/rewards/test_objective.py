from dataclasses import replace

import numpy as np
import pytest
from support import ARM, BASE, layout_of, ramp, variant

from otil_ros.demos.load import Demos, load_demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.episodes.steps import Assembler, Step, StepCodec
from otil_ros.errors import OtilError
from otil_ros.rewards.objective import Objective
from otil_ros.robot.sampler import Transition


def episode_of(motion, steps):
    states = np.array([motion(step / 20) for step in range(steps + 1)])
    return Episode(states[:-1], states[1:, ::-1], states[1:])


def objective_of(*demos, robot=ARM):
    return Objective(Demos(list(demos), layout_of(robot)))


DEMO = episode_of(ramp, 20)  # Half as long as the horizon.


def test_replaying_a_short_demo_wins():
    objective = objective_of(DEMO)
    rivals = [
        lambda t: ramp(t, 0.5),
        lambda t: ramp(1 - abs(1 - t)),
        lambda t: ramp(0),
    ]
    replay = objective.score(episode_of(ramp, 40))
    assert (replay.episode_return, replay.greedy_cost, replay.wasserstein) == (200, 0, 0)
    assert max(objective.score(episode_of(rival, 40)).episode_return for rival in rivals) < 150


def test_a_base_is_padded_with_a_stop():
    layout = layout_of(
        variant(BASE, state={"fields": ["pose.pose.position.x", "twist.twist.linear.x"]})
    )
    demo = Episode(np.array([[0.0, 0.2]]), np.array([[0.2, 0.1]]), np.array([[1.0, 0.2]]))
    padded = Objective(Demos([demo], layout)).demos[0]
    assert (len(padded), padded.atoms[-1].tolist()) == (300, [1, 0, 0, 0])


def test_any_one_of_several_demos_earns_in_full_unless_they_are_pooled():
    demos = DEMO, episode_of(lambda t: -np.array(ramp(t)), 20)
    assert [objective_of(*demos).score(demo).episode_return for demo in demos] == [200, 200]
    pooled = objective_of(*demos, robot=variant(ARM, reward={"match": "pooled"}))
    assert pooled.score(DEMO).episode_return < 120


def test_a_failure_forfeits_the_rest_and_a_success_beats_lingering():
    objective = objective_of(DEMO)
    lingering = episode_of(lambda t: ramp(t, 1.5), 40)
    early = replace(lingering[:15], rewards=np.zeros(15))
    failed, succeeded = (
        objective.score(replace(early, outcome=o)) for o in (Outcome.FAILURE, Outcome.SUCCESS)
    )
    assert failed.episode_return == pytest.approx(objective.rewards(lingering)[:15].sum())
    assert (
        failed.episode_return
        < objective.score(lingering).episode_return
        <= succeeded.episode_return + 1e-9
    )
    assert failed.wasserstein == pytest.approx(objective.score(lingering).wasserstein)


def test_nothing_is_paid_past_the_horizon():
    assert objective_of(DEMO).score(episode_of(ramp, 100)).episode_return == 200


def test_small_jitter_in_the_demos_does_not_magnify_sensor_noise():
    rng = np.random.default_rng(0)
    objective = objective_of(episode_of(lambda t: (ramp(t)[0], rng.normal(0, 1e-5)), 40))
    noisy = episode_of(lambda t: (ramp(t)[0], rng.normal(0, 0.002)), 40)
    assert objective.score(noisy).episode_return > 100


def test_a_weight_makes_a_signal_count_for_more():
    off = episode_of(ramp, 20)
    off = replace(off, actions=off.actions + 0.1)
    robots = [variant(ARM, action={"weight": weight}) for weight in (0.2, 1, 5)]
    costs = [objective_of(DEMO, robot=robot).score(off).greedy_cost for robot in robots]
    assert costs == sorted(set(costs))


def test_the_fingerprint_follows_every_setting():
    changes = [
        {},
        {"horizon": 3},
        *({"reward": {key: 0.9}} for key in ("alpha", "beta", "min_scale")),
    ]
    prints = {objective_of(DEMO, robot=variant(ARM, **change)).fingerprint for change in changes}
    assert len(prints | {objective_of(DEMO[:19]).fingerprint}) == 6
    assert objective_of(DEMO).fingerprint in prints


@pytest.mark.parametrize(
    ("heard", "whole"), [([0, 1, 2], True), ([0, 2], False), ([1, 2], False), ([0, 1], False)]
)
def test_an_episode_with_a_missing_step_is_dropped(heard, whole):
    codec, assembler = StepCodec(layout_of(ARM)), Assembler()
    steps = [Step("/#a", 7, at, 0.0, Transition(*np.full((3, 2), at)), reward=at) for at in heard]
    steps.append(Step("/#a", 7, 3, 0.0, outcome=Outcome.FAILURE))
    *_, episode = (
        assembler.add(codec.decode(codec.kind.decode(codec.encode(step)))) for step in steps
    )
    assert (episode.rewards.tolist() if episode else None) == ([0, 1, 2] if whole else None)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (
            {"observations": np.zeros((1, 5, 3)), "actions": np.zeros((1, 4, 2))},
            "width 3 .* robot file 2 and 2",
        ),
        ({"observations": np.full((1, 5, 2), np.nan)}, r"`observations` has a NaN .* \[0, 0, 0\]"),
        ({"observations": np.zeros((1, 5, 2)), "actions": np.zeros((1, 9, 2))}, "do not pair up"),
        ({"pixels": np.zeros(3)}, "no `observations`; it has pixels"),
        ({"observations": np.array([{}], object)}, "lay episodes of different lengths end to end"),
    ],
)
def test_a_bad_npz_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "demo.npz", **arrays)
    with pytest.raises(OtilError, match=cause):
        load_demos([tmp_path / "demo.npz"], layout_of(ARM).robot)


@pytest.mark.parametrize(
    ("change", "episode"),
    [
        ({"state_only": True}, replace(DEMO, actions=DEMO.actions + 1)),
        ({"capacity": False}, episode_of(lambda t: ramp(0), 20)),
    ],
)
def test_variants_drop_what_they_name(change, episode):
    assert objective_of(DEMO).rewards(episode)[12] < 2
    assert objective_of(DEMO, robot=variant(ARM, reward=change)).rewards(episode).min() > 3.5


def test_unstandardised_and_subsampled_atoms():
    demo = Episode(np.array([[0.0], [7], [10], [7]]), np.zeros((4, 0)), np.zeros((4, 1)))
    objective = Objective(Demos([demo]), 2, {"standardise": False, "subsample": 2, "beta": 1})
    assert objective.step(np.array([7.0]), np.zeros(0)) == pytest.approx(5 * np.exp(-3))


def test_jerky_demos_get_a_broader_reward():
    jerky = episode_of(lambda t: (np.cos(40 * t), np.sin(50 * t)), 40)
    robot = variant(ARM, reward={"order": False})
    assert [objective_of(demo, robot=robot).beta for demo in (DEMO, jerky)] == [4, 1.5]


def test_episodes_that_lie_end_to_end_are_split(tmp_path):
    flags = {"terminals": [0, 1, 0, 0, 0, 1], "timeouts": [0, 0, 0, 0, 1, 0]}
    np.savez(
        tmp_path / "flat.npz", observations=np.arange(6.0)[:, None], actions=np.arange(6), **flags
    )
    episodes = load_demos([tmp_path / "flat.npz"]).episodes
    assert [episode.next_states.ravel().tolist() for episode in episodes] == [
        [1, 1],
        [3, 4, 4],
        [5],
    ]
    assert [episode.outcome for episode in episodes] == [
        Outcome.SUCCESS,
        Outcome.TIMEOUT,
        Outcome.SUCCESS,
    ]
