import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from lerobot_sets import (
    HIGH,
    IMAGE,
    JOINTS,
    LOW,
    NAMES,
    SO101,
    degrees,
    motion,
    shade,
    write_set,
)
from support import BASE, layout_of, variant

from otil_ros.demos.lerobot.draft import LeRobotDraft
from otil_ros.demos.lerobot.features import Features
from otil_ros.demos.lerobot.write import write_lerobot
from otil_ros.demos.load import load_demos
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.spec import Robot
from otil_ros.vision.binding import with_encoder

TIMES = np.arange(30) / 30


def load(root, robot=SO101, **keys):
    return load_demos([root], Robot.model_validate(robot | keys))


def in_range(radians):
    """As an encoder's steps give it, with another count for each joint."""
    steps = np.array([2500, 2370, 2210, 2290, 3800, 1300])
    share = np.round((radians - LOW) / (HIGH - LOW) * steps) / steps
    return np.hstack([200 * share[:, :5] - 100, 100 * share[:, 5:]])


def in_encoder_degrees(radians):
    return np.round(degrees(radians) * 4095 / 360) * 360 / 4095


def in_old_degrees(radians):
    return degrees(radians) * [1, -1, 1, 1, 1, 1] + [0, 90, 90, 0, 0, 0]


@pytest.mark.parametrize(
    ("convert", "names", "version"),
    [
        (degrees, NAMES, "v3.0"),
        (degrees, {"motors": JOINTS}, "v2.1"),
        (in_encoder_degrees, NAMES, "v3.0"),
        (lambda q: degrees(q).round(1), NAMES, "v3.0"),
        (in_range, NAMES, "v2.1"),
        (in_old_degrees, [f"main_{joint}" for joint in JOINTS], "v2.1"),
        (degrees, [f"main_{joint}" for joint in JOINTS], "v2.1"),
        (lambda q: q, [f"position.{joint}_joint" for joint in JOINTS], "v3.0"),
        (lambda q: np.hstack([q[:, :5], degrees(q)[:, 5:]]), NAMES, "v3.0"),
        (lambda q: degrees(q)[:, ::-1], NAMES[::-1], "v3.0"),
        (degrees, None, "v2.0"),
        (degrees, [f"motor_{at}" for at in range(6)], "v3.0"),
    ],
)
def test_every_convention_gives_the_same_radians(tmp_path, convert, names, version):
    demos = load(write_set(tmp_path, convert, names, version))
    assert len(demos.episodes) == 2
    for number, episode in enumerate(demos.episodes):
        np.testing.assert_allclose(episode.states, motion(TIMES, number), atol=2e-3)
        np.testing.assert_allclose(episode.actions, motion(TIMES + 1 / 30, number), atol=2e-3)


@pytest.mark.parametrize("rate", [7, 20, 50])
def test_another_rate_samples_the_same_motion(tmp_path, rate):
    episode = load(write_set(tmp_path), rate=rate).episodes[1]
    ticks = np.arange(rate) / rate
    np.testing.assert_allclose(episode.states[:-1], motion(ticks, 1)[:-1], atol=1e-3)
    np.testing.assert_allclose(episode.actions[1:], motion(ticks + 1 / rate, 1)[1:], atol=1e-3)


def test_nameless_joints_are_in_the_order_of_the_command(tmp_path):
    demos = load(write_set(tmp_path, names=None), variant(SO101, {"joints": JOINTS[::-1]}))
    np.testing.assert_allclose(demos.episodes[0].states, motion(TIMES)[:, ::-1], atol=1e-5)
    assert any("in the order shoulder_pan, shoulder_lift" in note for note in demos.notes)


def test_the_robot_file_settles_names_and_units(tmp_path):
    root = write_set(tmp_path, lambda q: degrees(q) * [1, 1, 1, 1, -40, 1], [*NAMES[:5], "claw"])
    with pytest.raises(OtilError, match=r"no joint_states:gripper.position; it has .*claw"):
        load(root)
    with pytest.raises(OtilError, match="wrist_roll runs from"):
        load(root, lerobot={"names": {"gripper": "claw"}})
    with pytest.raises(OtilError, match="griper, which is no joint"):
        load(root, lerobot={"names": {"griper": "claw"}})
    keys = {"names": {"gripper": "claw"}, "convert": {"wrist_roll": [-np.pi / 180 / 40, 0]}}
    np.testing.assert_allclose(
        load(root, lerobot=keys).episodes[0].states, motion(TIMES), atol=1e-5
    )


def test_one_of_two_arms_is_not_guessed(tmp_path):
    names = [f"{side}_{name}" for side in ("left", "right") for name in NAMES]
    root = write_set(tmp_path, lambda q: np.hstack([0 * q, degrees(q)]), names)
    with pytest.raises(OtilError, match=r"could be .*left_shoulder_pan.* or .*right_shoulder_pan"):
        load(root)
    demos = load(root, lerobot={"names": {joint: f"right_{joint}" for joint in JOINTS}})
    np.testing.assert_allclose(demos.episodes[0].actions, motion(TIMES + 1 / 30), atol=1e-5)


class Brightness:
    def reader(self, key):
        return lambda frame: np.full(9, frame.mean())


@pytest.mark.parametrize(
    ("version", "camera"), [("v3.0", "video"), ("v2.1", "video"), ("v3.0", "image")]
)
def test_each_step_sees_its_own_frame(tmp_path, version, camera):
    root = write_set(tmp_path, version=version, camera=camera)
    robot = Robot.model_validate(SO101 | {"rate": 20, "state": [*SO101["state"], IMAGE]})
    for number, episode in enumerate(
        load_demos([root], with_encoder(robot, Brightness())).episodes
    ):
        expected = shade(number, np.arange(20) * 3 // 2)
        np.testing.assert_allclose(episode.states[:, -1], expected, atol=1.49)


def test_videos_matter_only_for_a_camera(tmp_path):
    root = write_set(tmp_path, camera="video")
    robot = Robot.model_validate(SO101 | {"state": [*SO101["state"], IMAGE]})
    [video] = root.rglob("*.mp4")
    video.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(OtilError, match="git lfs pull"):
        load_demos([root], with_encoder(robot, Brightness()))
    shutil.rmtree(root / "videos")
    with pytest.raises(OtilError, match=r"file-000\.mp4 is missing"):
        load_demos([root], with_encoder(robot, Brightness()))
    assert len(load(root).episodes) == 2


def test_damage_is_named(tmp_path):
    with pytest.raises(OtilError, match=r"elbow_flex.* NaN .* frame 0 of episode 0"):
        load(write_set(tmp_path / "nan", lambda q: q * [1, 1, np.nan, 1, 1, 1]))
    root = write_set(tmp_path / "set", version="v2.1")
    first, second = sorted(root.rglob("episode_*.parquet"))
    second.unlink()
    assert any("lists 2 episodes, and its files hold 1" in note for note in load(root).notes)
    shutil.copy(first, second)
    with pytest.raises(OtilError, match="frame 0 follows frame 0"):
        load(root)
    second.write_bytes(first.read_bytes()[:-20])
    with pytest.raises(OtilError, match=second.name):
        load(root)


def test_no_info_file_gives_a_traceback(tmp_path):
    root, rng = write_set(tmp_path), np.random.default_rng(0)
    text, refused = (root / "meta/info.json").read_text(), 0
    for _ in range(80):
        info = holder = json.loads(text)
        while isinstance(holder[key := rng.choice(list(holder))], dict) and rng.random() < 0.7:
            holder = holder[key]
        holder[key] = [None, -1, 1e99, "x", [], {}, [[2]], [10**12]][rng.integers(8)]
        (root / "meta/info.json").write_text(json.dumps(info))
        try:
            load(root)
        except OtilError:
            refused += 1
    assert 10 < refused < 80


def test_a_draft_reads_its_data_set(tmp_path):
    root = write_set(tmp_path, camera="video")
    robot = yaml.safe_load(LeRobotDraft(root).text("arm"))
    assert robot["action"][0]["joints"] == JOINTS
    states = load(root, robot).episodes[0].states
    np.testing.assert_allclose(states[:, :5], motion(np.arange(20) / 20)[:, :5], atol=1e-3)


def test_with_no_robot_the_numbers_are_unchanged(tmp_path):
    episode = load_demos([write_set(tmp_path)]).episodes[0]
    np.testing.assert_allclose(episode.states, degrees(motion(TIMES)), atol=1e-4)


def test_the_public_data_set():
    root = Path(os.environ.get("OTIL_TEST_DATA", "none")) / "lerobot/so101-v3"
    if not root.is_dir():
        pytest.skip("OTIL_TEST_DATA has no LeRobot data set")
    episodes = load_demos([root], load_robot("so101").model_copy(update={"rate": 30})).episodes
    assert (len(episodes), sum(map(len, episodes))) == (6, 1782)
    assert episodes[0].states[0, 1] == pytest.approx(-1.7452)  # It is in radians already.


RELATIVE = {"topic": "goal", "type": BASE["state"][0]["type"], "relative_to": "odom"}


@pytest.mark.parametrize(
    "robot",
    [
        SO101,
        SO101 | {"lerobot": {"units": "degrees"}},
        SO101 | {"lerobot": {"units": "range", "convert": {"elbow_flex": [2, 1]}}},
        variant(SO101, {"fields": ["position", "velocity"], "angles": ["wrist_roll"]}),
        BASE | {"state": [*BASE["state"], BASE["state"][0] | RELATIVE]},
    ],
)
def test_what_is_written_reads_back(tmp_path, robot):
    layout, rng = layout_of(robot), np.random.default_rng(1)
    episodes = []
    for length in (5, 9):
        states = np.array([layout.state_of(r) for r in rng.uniform(-3, 3, (length, layout.sensed))])
        actions = rng.uniform(layout.low, layout.high, (length, len(layout.low)))
        episodes.append(Episode(states, actions, states))
    features = Features("arm", layout.robot.rate, (0, 0), layout)
    write_lerobot(tmp_path / "set", episodes, features, "a task")
    for ours, read in zip(episodes, load(tmp_path / "set", robot).episodes, strict=True):
        np.testing.assert_allclose(read.atoms, ours.atoms, atol=1e-5)
    with pytest.raises(OtilError, match="never overwritten"):
        write_lerobot(tmp_path / "set", episodes, features, "a task")


def test_a_failed_export_leaves_nothing(tmp_path):
    demos = load(write_set(tmp_path / "set"))

    def frames(episode):
        raise OtilError("no frames")

    features = Features("arm", 30, demos.widths, demos.layout)
    with pytest.raises(OtilError, match="no frames"):
        write_lerobot(tmp_path / "out", demos.episodes, features, "", {"front": frames})
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
