from dataclasses import replace

import numpy as np
import pytest
from support import ARM, constant_policy, layout_of, save_run, variant

from otil_ros import load_policy
from otil_ros.errors import OtilError
from otil_ros.policy.kernel import Kernel
from otil_ros.policy.network import Network
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.runs.run import Run

POLICY = constant_policy(layout_of(ARM), [0.5, 0.25])


def with_actor(weight):
    return replace(POLICY, actor=Network([(np.array(weight, np.float32), np.zeros(2, np.float32))]))


def test_a_policy_survives_its_bytes():
    policy, state = replace(with_actor([[1, 2], [3, 4]]), encoder=b"eyes"), np.array([0.1, -0.2])
    again = Policy.from_bytes(policy.to_bytes())
    assert Player(again).act(state).tolist() == Player(policy).act(state).tolist()
    assert again.encoder == b"eyes"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cut off"),
        (POLICY.to_bytes()[:-1], "cut off"),
        (POLICY.to_bytes()[:-1] + b"x", "checksum"),
        (with_actor(np.full((2, 2), np.nan)).to_bytes(), "NaN"),
        (with_actor(np.zeros((3, 2))).to_bytes(), "cannot be used"),
        (replace(POLICY, noise=50).to_bytes(), "noise"),
        (replace(POLICY, period=0).to_bytes(), "period"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_weights_are_refused(data, cause):
    with pytest.raises(OtilError, match=cause):
        Policy.from_bytes(data)


def test_a_chunk_is_played_until_it_ends_or_is_cut():
    slopes = np.tile([[1.0], [0]], 8)  # Every action of the chunk is the first coordinate.
    clone = Kernel(np.zeros((1, 2)), np.zeros((1, 8)), np.ones((2, 2)), slopes)
    player = Player(replace(POLICY, clone=clone, actor=None, period=3))
    firsts = [player.act(np.array([x, 0.0]))[0] - 0.5 for x in (1, 2, 3, 4, 5)]
    player.cut()
    assert [*firsts, player.act(np.array([6.0, 0]))[0] - 0.5] == [1, 1, 1, 4, 4, 6]


@pytest.mark.parametrize("state", [[np.nan, 0], [0, 0, 0]])
def test_a_bad_observation_gives_no_command(state):
    with pytest.raises(OtilError, match="2 finite numbers"):
        Player(POLICY).act(np.array(state))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (variant(ARM, rate=10), "rate"),
        (variant(ARM, state={"joints": ["elbow", "shoulder"]}), "state"),
        (variant(ARM, action={"joints": ["shoulder", "elbow"]}), "action"),
        (variant(ARM, action={"mode": "velocity", "max_speed": None}), "action"),
    ],
)
def test_a_policy_knows_its_robot(other, cause):
    POLICY.require(layout_of(variant(ARM, state={"topic": "/joint_states"})).signature)
    with pytest.raises(OtilError, match=f"another robot: its {cause}"):
        POLICY.require(layout_of(other).signature)


def test_a_run_is_never_overwritten(tmp_path):
    save_run(tmp_path, ARM, [1, 1])
    with pytest.raises(OtilError, match="never overwritten"):
        save_run(tmp_path, ARM, [0, 0])
    assert load_policy(tmp_path).act(np.zeros(2)).tolist() == [1, 1]


def test_exploration_drifts_and_does_not_jump():
    explorer = Player(replace(POLICY, noise=0.2, smoothing=0.95), np.random.default_rng(0))
    commands = np.array([explorer.act(np.zeros(2))[0] for _ in range(5000)])
    assert commands.std() == pytest.approx(0.2, rel=0.15)
    assert np.diff(commands).std() < 0.35 * commands.std()


def test_half_a_row_of_the_log_costs_only_that_row(tmp_path):
    run = Run(save_run(tmp_path, ARM, [1, 1]))
    run.log({"steps": 5, "length": 5})
    with (tmp_path / "episodes.jsonl").open("a") as file:
        file.write('{"steps": 1')
    run.log({"steps": 9, "length": 4})
    assert [row["steps"] for row in run.history] == [5, 9]
