import shutil

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from support import (
    ARM,
    BASE,
    JOINT_STATE,
    TWIST,
    arm_messages,
    array,
    joint_state,
    ramp,
    variant,
    write_bag,
)

from otil_ros.bags.storage import open_bag
from otil_ros.bags.writer import BagWriter, discard, restore
from otil_ros.demos.load import load_demos
from otil_ros.demos.sources import find_sources
from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type
from otil_ros.robot.spec import Robot


def read(path, robot=ARM):
    return load_demos([path], Robot.model_validate(robot)).episodes


def test_steps_are_ticks_and_each_state_meets_the_command_that_answers_it(tmp_path):
    messages = [
        (t / 100, "/joint_states", joint_state(elbow=0, shoulder=t / 100)) for t in range(101)
    ]
    messages += [(t / 20, "/commands", array(0, t)) for t in range(21)]
    [episode] = read(write_bag(tmp_path, messages))
    assert episode.states[:, 0] == pytest.approx(np.arange(20) / 20)
    assert episode.actions[:, 1].tolist() == list(range(20))


def test_a_bag_opens_in_other_readers(tmp_path):
    path = write_bag(tmp_path, arm_messages(1))
    with AnyReader([path]) as reader:
        messages = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()]
    assert (len(messages), messages[0].name) == (202, ["shoulder", "elbow"])
    with next(path.glob("*.mcap")).open("rb") as file:
        assert make_reader(file).get_summary().statistics.message_count == 202
    assert (
        yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"][
            "version"
        ]
        == 5
    )


def test_numbers_are_never_reused_and_a_discarded_bag_can_come_back(tmp_path):
    first, second = (write_bag(tmp_path, arm_messages(1)) for _ in range(2))
    discard(second)
    assert write_bag(tmp_path, arm_messages(1)).name == "episode_0003"
    assert [episode.name for episode in read(tmp_path)] == [
        str(first),
        str(tmp_path / "episode_0003"),
    ]
    assert restore(tmp_path) == second
    assert len(read(tmp_path)) == 3


def test_a_bag_cut_anywhere_gives_what_was_flushed(tmp_path):
    types = {"/joint_states": message_type(JOINT_STATE)}
    bag, sizes = BagWriter(tmp_path), []
    bag.add_topic("/joint_states", JOINT_STATE, "")
    file = next(bag.path.iterdir())
    for tick in range(3):
        bag.write("/joint_states", tick, types["/joint_states"].encode(joint_state(elbow=tick)))
        bag.flush()
        sizes.append(file.stat().st_size)
    bag.close()
    whole = file.read_bytes()
    for size in range(sizes[0], len(whole), 7):
        file.write_bytes(whole[:size])
        with open_bag([file]) as found:
            topic = found.topics["/joint_states"]
            messages = [types["/joint_states"].decode(topic.fetch(t)) for t in topic.times]
        assert [message.position[0] for message in messages] == [0, 1, 2][: len(messages)]
        assert len(messages) >= sum(size >= flushed for flushed in sizes)
        assert found.cut_off or size >= len(whole) - 8


def test_a_namespaced_bag_fits_a_relative_name_only(tmp_path):
    path = write_bag(tmp_path, [(t, f"/left{topic}", m) for t, topic, m in arm_messages(1)])
    assert len(read(path)[0]) == 20
    with pytest.raises(OtilError, match="no topic /joint_states; it has /left/commands"):
        read(path, variant(ARM, state={"topic": "/joint_states"}))


def test_idle_time_is_trimmed_and_reported(tmp_path):
    [episode] = read(write_bag(tmp_path, arm_messages(5, lambda t: ramp(t - 2))))
    assert len(episode) == 21  # The command reaches its last value a moment after the state.
    assert [note[:13] for note in episode.notes] == ["2.0 s of idle", "1.9 s of idle"]


def test_one_nan_is_skipped_and_named_and_all_nan_is_refused(tmp_path):
    bad = (0.5, "/joint_states", joint_state(shoulder=np.nan, elbow=0))
    [episode] = read(write_bag(tmp_path, [*arm_messages(1), bad]))
    assert np.isfinite(episode.atoms).all()
    assert "shoulder.position is NaN" in episode.notes[0]
    with pytest.raises(OtilError, match=r"shoulder\.position is NaN"):
        read(write_bag(tmp_path, arm_messages(1, lambda t: (np.nan, 0))))


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (variant(ARM, state={"joints": ["elbow", "wrist"]}), "wrist.position has not arrived"),
        (
            variant(ARM, action={"joints": ["elbow"], "low": -1, "high": 1}),
            "2 numbers, and the robot file 1",
        ),
        (variant(ARM, action={"type": JOINT_STATE}), "is std_msgs/msg/Float64MultiArray"),
    ],
)
def test_a_bag_that_does_not_fit_is_refused(tmp_path, robot, cause):
    with pytest.raises(OtilError, match=cause):
        read(write_bag(tmp_path, arm_messages(1)), robot)


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.mcap.zstd", "a.npz"])
@pytest.mark.parametrize("content", [b"", b"not what its name says" * 9], ids=["empty", "text"])
def test_a_file_of_something_else_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OtilError, match=name):
        read(tmp_path / name)


def test_neato_holds_each_command_until_the_next(data, tmp_path):
    folder = shutil.copytree(data / "bags" / "neato-drive-v4", tmp_path / "what? #1 100%")
    [episode] = read(folder, BASE)
    assert (episode.actions[:, 0] == -0.5).sum() in (39, 40)  # One message, held for 3.93 s.
    assert 240 <= len(episode) <= 260
    assert np.abs(episode.next_states - episode.states).max() < 0.25


def test_turtlesim_has_its_start_trimmed_and_its_hole_reported(data):
    state = {"topic": "turtle1/pose", "type": "turtlesim/Pose", "fields": ["x", "y", "theta"]}
    action = {"topic": "turtle1/cmd_vel", "type": TWIST, "timeout": 1}
    [episode] = read(data / "bags" / "turtlesim-jazzy", variant(BASE, state, action))
    assert episode.actions[0].tolist() == [2, 0]
    assert 150 <= len(episode) <= 160
    assert "hole in the state from 14.0 s to 15.6 s" in episode.notes[0]
    assert "trimmed from the start" in episode.notes[1]


def test_simulated_time_and_quaternion_flips(data):
    robot = {**variant(BASE, state={"topic": "/odom_noisy"}), "action": []}
    [episode] = read(data / "bags" / "odom-renamed-file", robot)
    assert "0.21 of real time" in episode.notes[0] or "0.22 of real time" in episode.notes[0]
    assert 420 <= len(episode) <= 440
    typed = variant(robot, state={"fields": ["pose.pose.orientation.z", "pose.pose.orientation.w"]})
    [turning] = read(data / "bags" / "odom-renamed-file", typed)
    assert np.abs(turning.next_states - turning.states).max() < 1.2  # A flip would be 1.4 or more.


def test_a_bag_with_no_state_names_what_it_has(data):
    with pytest.raises(OtilError, match=r"no topic joint_states; it has /.*commands"):
        read(data / "bags" / "iiwa-cmd-only")


@pytest.mark.parametrize(
    ("name", "count"),
    [("rosbag2-split-db3", 6074), ("rosbag2-split-nometa", 3177), ("zstd-mcap", 6)],
)
def test_every_message_of_split_and_compressed_bags_is_found(data, name, count):
    [source] = find_sources([data / "bags" / name])
    with open_bag(source.files) as bag:
        topics = bag.topics.values()
        assert sum(bool(t.fetch(at)) for t in topics for at in range(len(t.times))) == count
