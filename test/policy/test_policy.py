from dataclasses import replace

import numpy as np
import pytest
from support import ARM, constant_policy, layout_of, save_run, variant

from otil_ros.errors import OtilError
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.runs.run import Run

POLICY = constant_policy(layout_of(ARM), [0.5, 0.25])


def test_a_policy_survives_its_bytes():
    policy = replace(POLICY, layers=[(np.array([[1.0, 2], [3, 4]]).T, np.array([0.5, 0]))])
    state = np.array([0.1, -0.2])
    assert Policy.from_bytes(policy.to_bytes()).act(state).tolist() == policy.act(state).tolist()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        POLICY.to_bytes()[:-1],
        replace(POLICY, layers=[(np.full((2, 2), np.nan), np.zeros(2))]).to_bytes(),
        replace(POLICY, layers=[(np.zeros((3, 2)), np.zeros(2))]).to_bytes(),
        replace(POLICY, noise=50).to_bytes(),
    ],
    ids=["empty", "cut", "nan", "shape", "noise"],
)
def test_bad_weights_are_refused(data):
    with pytest.raises(OtilError, match="the policy cannot be used"):
        Policy.from_bytes(data)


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
    assert Run(tmp_path).policy().act(np.zeros(2)).tolist() == [1, 1]


def test_exploration_drifts_and_does_not_jump():
    explorer = Player(replace(POLICY, noise=0.2, smoothing=0.95), np.random.default_rng(0))
    wishes = np.array([explorer.act(np.zeros(2))[0] for _ in range(5000)])
    assert wishes.std() == pytest.approx(0.2, rel=0.15)
    assert np.diff(wishes).std() < 0.35 * wishes.std()


def test_half_a_row_of_the_log_costs_only_that_row(tmp_path):
    run = Run(save_run(tmp_path, ARM, [1, 1]))
    run.log({"steps": 5, "length": 5})
    with (tmp_path / "episodes.jsonl").open("a") as file:
        file.write('{"steps": 1')
    run.log({"steps": 9, "length": 4})
    assert [row["steps"] for row in run.history] == [5, 9]
