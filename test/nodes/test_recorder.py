import signal

import pytest
from live import Arm
from rosbags.highlevel import AnyReader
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
    graph.end(recorder, number)
    [demo] = load_demos([tmp_path / "bags"], ROBOT).episodes
    assert demo.next_states[-1, 0] > 0.14
    assert any("cut off" in note for note in demo.notes) == (number == signal.SIGKILL)
