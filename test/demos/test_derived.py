"""Frames and grippers in bags of other recorders."""

import numpy as np
import pytest
from robots import HANDED, transforms
from scipy.spatial.transform import Rotation
from support import array, joint_state, layout_of, write_bag

from otil_ros.demos.load import load_demos
from otil_ros.errors import OtilError

TIMES = np.arange(0, 6, 0.02)
CUBE = {"name": "r", "rate": 10, "horizon": 8}
CUBE["state"] = [{"frame": "cube", "reference": "base", "fields": ["position"]}]


def load(folder, robot, messages):
    bag = write_bag(folder, sorted(messages, key=lambda row: row[0]))
    return load_demos([bag], layout_of(robot).robot)


def test_a_frame_is_read_through_static_and_moving_links(tmp_path):
    mount = ("base", "camera", [0, 0, 1], Rotation.from_rotvec([0, 0, np.pi / 2]))
    rows = [
        (t, "/tf", transforms(100 + t, ("camera", "cube", [t / 10, 0, 0], None))) for t in TIMES
    ]
    rows += [
        (t + 0.01, "/tf", transforms(100 + t, ("base", "arm", [9, 9, 9], None))) for t in TIMES
    ]
    with pytest.raises(OtilError, match=r"does not join cube \(under camera\) to base"):
        load(tmp_path / "a", CUBE, rows)
    [demo] = load(tmp_path / "b", CUBE, [*rows, (1, "/tf_static", transforms(0, mount))]).episodes
    assert len(demo) == 59
    assert demo.states == pytest.approx(np.c_[np.zeros(59), np.arange(59) / 100, np.ones(59)])


def grasp(goals=()):
    """The fingers close on something at 1 s, and open at 4 s."""
    noise = np.random.default_rng(0).normal(0, 0.001, len(TIMES))
    fingers = np.interp(TIMES, [1, 1.4, 4, 4.4], [0, 0.35, 0.35, 0]) + noise
    rows = [(t, "/commands", array(t / 10, 0)) for t in TIMES]
    rows += [(t, "/gripper/gripper_cmd/otil_goal", joint_state(knuckle=goal)) for t, goal in goals]
    return rows + [
        (t, "/joint_states", joint_state(shoulder=0, elbow=t / 10, knuckle=finger))
        for t, finger in zip(TIMES, fingers, strict=True)
    ]


@pytest.mark.parametrize(
    ("recorded", "closed", "inferred"),
    [([], 0.8, 2), ([(0, 0.0)], 0.8, 2), ([(0, 0.0), (1.01, 0.6), (4.01, 0.0)], 0.6, 0)],
)
def test_goals_are_read_where_recorded_and_else_inferred(tmp_path, recorded, closed, inferred):
    demos = load(tmp_path, HANDED | {"horizon": 8}, grasp(recorded))
    [demo] = demos.episodes
    times = demo.states[:, 1] * 10
    expected = np.where((times > 0.97) & (times < 3.97), closed, 0)
    assert demo.actions[:, 2] == pytest.approx(expected, abs=0.01)
    assert any("2 goals for knuckle" in note for note in demos.notes) == bool(inferred)
