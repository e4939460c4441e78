import resource
import signal

import pytest
from live import Arm
from rclpy.qos import qos_profile_sensor_data
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import Image
from support import ARM, layout_of, ramp

from otil_ros.demos.load import load_demos

ROBOT = layout_of(ARM).robot


def test_one_bag_for_each_episode_and_none_is_lost(graph, tmp_path):
    arm, out = Arm(graph), tmp_path / "my demos: é"
    arm.silent = True
    graph.start("recorder", ARM, out=out)
    assert not any(graph.call(f"otil/record/{verb}")[0] for verb in ("start", "stop", "discard"))
    arm.silent = False
    for verb in ("stop", "discard", "stop"):
        graph.insist("otil/record/start")
        assert not graph.call("otil/record/start")[0]
        arm.teleoperate(ramp)
        graph.pause(1)
        assert graph.call(f"otil/record/{verb}")[0]
    assert sorted(str(path.parent.relative_to(out)) for path in out.rglob("*.mcap")) == [
        "discarded/episode_0002",
        "episode_0001",
        "episode_0003",
    ]
    with AnyReader([out / "episode_0001"]) as reader:
        assert reader.topics[f"{graph.namespace}/joint_states"].msgcount > 50
    assert [demo.states[:, 0].max() > 0.6 for demo in load_demos([out], ROBOT).episodes] == [
        True
    ] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_recording_outlives_its_process(graph, tmp_path, number):
    arm = Arm(graph)
    recorder = graph.start("recorder", ARM, out=tmp_path / "bags")
    graph.insist("otil/record/start")
    arm.teleoperate(lambda t: (t / 10, 0))
    graph.wait(lambda: arm.joints["shoulder"] > 0.2, "two seconds of motion")
    if number == signal.SIGINT:  # Two quick Ctrl-Cs.
        recorder.popen.send_signal(number)
        graph.pause(0.05)
    graph.end(recorder, number)
    [demo] = load_demos([tmp_path / "bags"], ROBOT).episodes
    assert demo.next_states[-1, 0] > 0.14
    assert any("cut off" in note for note in demo.notes) == (number == signal.SIGKILL)


def test_extra_topics_are_recorded_and_a_discard_is_undone_after_a_restart(graph, tmp_path):
    arm, out = Arm(graph), tmp_path / "bags"
    recorder = graph.start("recorder", ARM, out=out, extra="camera/image")
    graph.says("recorder", "ready")
    assert graph.call("otil/record/start") == (
        False,
        "nothing that can be recorded comes on camera/image",
    )
    camera = graph.node.create_publisher(Image, "camera/image", qos_profile_sensor_data)
    graph.node.create_timer(0.05, lambda: camera.publish(Image(width=7, data=bytes(30_000))))
    graph.insist("otil/record/start")
    arm.teleoperate(ramp)
    graph.pause(1)
    graph.insist("otil/record/discard")
    graph.end(recorder)
    graph.start("recorder", ARM, "-r", "otil/record/restore:=undo", out=out)
    assert graph.insist("undo").endswith("bags/episode_0001")
    with AnyReader([out / "episode_0001"]) as reader:
        messages = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()]
    assert [m.width for m in messages if hasattr(m, "width")][:5] == [7] * 5


def test_a_full_disk_costs_only_the_last_moment(graph, tmp_path):
    arm, out = Arm(graph), tmp_path / "bags"
    recorder = graph.start("recorder", ARM, out=out)
    resource.prlimit(recorder.popen.pid, resource.RLIMIT_FSIZE, (40_000, resource.RLIM_INFINITY))
    graph.insist("otil/record/start")
    arm.teleoperate(lambda t: (t / 10, 0))
    graph.says("recorder", "the recording ended early")
    reached = arm.joints["shoulder"]
    resource.prlimit(recorder.popen.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    assert not graph.call("otil/record/start")[0]
    demos = load_demos([out], ROBOT)
    assert demos.episodes[0].next_states[-1, 0] > max(reached - 0.08, 0.08)
    assert [note for note in demos.notes if "passed over" in note and "episode_0002" in note]


def test_a_second_recorder_yields_and_a_dead_driver_is_said_at_once(graph, tmp_path):
    arm, out = Arm(graph), tmp_path / "bags"
    graph.start("recorder", ARM, out=out)
    graph.says("recorder", "ready")
    second = graph.start("recorder", ARM, "-r", "__node:=second", out=tmp_path / "other")
    assert graph.end(second, None) == 1
    graph.insist("otil/record/start")
    arm.teleoperate(ramp)
    graph.pause(0.5)
    arm.silent = True
    graph.says("recorder", "the take lacks its state")
    succeeded, answer = graph.call("otil/record/stop")
    assert not succeeded
    assert "record it again" in answer
    assert [path.parent.name for path in tmp_path.rglob("*.mcap")] == ["episode_0001"]
