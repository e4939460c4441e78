import numpy as np
import pytest
from robots import POSE, parts, transforms
from scipy.spatial.transform import Rotation
from support import JOINT_STATE, joint_state

from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.frames import trackers
from otil_ros.robot.messages import message_type
from otil_ros.robot.spec import Robot


def tracker(**entry):
    robot = {"name": "r", "rate": 10, "horizon": 1, "state": [entry], "sim": {"model": "ur5e"}}
    [found] = trackers(Robot.model_validate(robot))
    return found


def heard(tree, message, now, topic="/tf"):
    found = tree.hear(topic, message, now)
    return [parts(message_type(POSE).decode(make())) for _, make in found]


@pytest.mark.parametrize("seed", range(20))
def test_any_frame_of_a_tree_is_found_in_any_other(seed):
    rng, world, links = np.random.default_rng(seed), [np.eye(4)], []
    for child in range(1, 8):
        parent, matrix = rng.integers(child), np.eye(4)
        place, turn = rng.normal(size=3), Rotation.from_quat(rng.normal(size=4))
        matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), place
        world.append(world[parent] @ matrix)
        links.append((f"/f{parent}", f"f{child}", place, turn))
    frame, reference = rng.choice(8, 2, replace=False)
    tree, poses = tracker(frame=f"f{frame}", reference=f"f{reference}"), []
    for at in rng.permutation(len(links)):
        poses += heard(tree, transforms(5, links[at]), 0, rng.choice(["/tf", "/tf_static"]))
    expected = np.linalg.inv(world[reference]) @ world[frame]
    assert poses[-1][0] == pytest.approx(expected[:3, 3])
    assert poses[-1][1].as_matrix() == pytest.approx(expected[:3, :3])


def test_a_still_object_stays_still_before_a_moving_camera_that_reports_late():
    tree, places = tracker(frame="cube", reference="base"), []
    for now in np.arange(10, 12, 0.02):
        camera = ("base", "camera", [now - 10, 0, 0], Rotation.from_rotvec([0, 0, now]))
        places += heard(tree, transforms(now, camera), now)
        if now > 10.2 and round(now * 50) % 5 == 0:
            then = now - 0.13
            seen = Rotation.from_rotvec([0, 0, -then]).apply([11 - then, 0.5, 0])
            places += heard(tree, transforms(then, ("camera", "cube", seen, None)), now)
    assert len(places) > 15
    assert np.array([place for place, _ in places]) - [1, 0.5, 0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("clock", [lambda now: 0, lambda now: now, lambda now: now + 1000])
def test_a_link_that_stops_ends_the_poses_whatever_its_clock(clock):
    tree, times = tracker(frame="cube", reference="base"), []
    for now in np.arange(10, 13, 0.05):
        found = heard(tree, transforms(now, ("base", "camera", [1, 0, 0], None)), now)
        if now < 12:
            found += heard(tree, transforms(clock(now), ("camera", "cube", [1, 0, 0], None)), now)
        times += [now] * len(found)
    assert 11.9 < times[-1] < 12.2
    assert "from camera to cube has stopped" in tree.problem(tree.specs[0], 13)


def test_a_missing_frame_a_broken_chain_and_a_loop_are_explained():
    tree = tracker(frame="cube", reference="base")
    links = [("base", "arm"), ("camera", "cube"), ("cube", "camera")]
    for (parent, child), cause in zip(
        links, ["no frame cube; it has arm, base", *["does not join cube"] * 2], strict=True
    ):
        assert not heard(tree, transforms(1, (parent, child, [0, 0, 0], None)), 1)
        assert cause in tree.problem(tree.specs[0], 1)


def test_the_model_gives_the_tool_from_joints_that_come_in_parts():
    poses = tracker(frame="tool0", reference="base_link", topic="joint_states", type=JOINT_STATE)
    *arm, wrist = load_robot("ur5e").action[0].joints
    assert not heard(poses, joint_state(**dict.fromkeys(arm, 0.0)), 0)
    assert wrist in poses.problem(poses.specs[0], 0)
    [(place, _)] = heard(poses, joint_state(**{wrist: 0.0}), 0)
    # From the maker's Denavit-Hartenberg table: a2 + a3, d4 + d6, d1 - d5.
    assert place == pytest.approx([0.8172, 0.2329, 0.0628], abs=1e-4)
    assert not heard(poses, joint_state(**{wrist: 0.0}), 10)
    with pytest.raises(OtilError, match=r"no body or site hand; it has .*tool0"):
        tracker(frame="hand", topic="joint_states", type=JOINT_STATE)
