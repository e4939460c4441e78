import json
from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped
from live import Arm
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support import ARM, layout_of, ramp, save_npz, save_run, variant

from otil_ros.demos.load import load_demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.episodes.steps import Step, StepCodec
from otil_ros.rewards.objective import Objective
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import RECENT_STEPS

STEPS = 40
ROBOT = layout_of(ARM).robot


def perform(graph, arm, motion):
    """Go to the start, reset, and teleoperate a whole episode. Returns its rewards."""
    arm.teleoperate(lambda t: motion(0))
    graph.pause(0.2)
    graph.summary()
    arm.teleoperate(motion)
    graph.pause(0.5)
    graph.says("reward", "the episode is over")
    graph.pause(0.1)
    return graph.rewards[-STEPS:]


def test_a_replay_beats_half_speed_and_standing_still_in_any_joint_order(graph, demo):
    arm = Arm(graph)
    graph.start("reward", ARM, demos=demo)
    graph.says("reward", "scoring")
    replay, slow, still = (
        sum(perform(graph, arm, lambda t, p=pace: ramp(t, p))) for pace in (1, 0.5, 0)
    )
    assert replay > 1.2 * slow > 2 * still

    pose = perform(graph, arm, lambda t: (0.4, -0.1))
    arm.joints = {"gripper": 9.0, "elbow": 0.0, "shoulder": 0.0}
    assert perform(graph, arm, lambda t: (0.4, -0.1)) == pose


def test_one_reward_a_step_until_a_reset_restores_capacity(graph, demo):
    arm = Arm(graph, qos_profile_sensor_data)
    numbers = graph.collect(
        Vector3Stamped, "otil/reward_stamped", lambda m: (m.vector.y, m.vector.z)
    )
    graph.start("reward", ARM, demos=demo)
    graph.says("reward", "scoring")
    first = perform(graph, arm, lambda t: (0, 0))
    assert first[0] > 100 * first[-1]
    assert graph.diagnostics["reward"]["capacity left"] == "0.0"
    graph.pause(0.5)
    assert [index for episode, index in numbers if episode == 1] == list(range(STEPS))

    paid = len(graph.rewards)
    summary = graph.summary()
    assert (summary["steps"], summary["return"]) == (STEPS, pytest.approx(sum(first)))
    assert summary["greedy_cost"] >= summary["wasserstein"] - 1e-9 > 0
    graph.wait(lambda: len(graph.rewards) == paid + STEPS, "the next episode")
    assert graph.rewards[paid:] == first


@pytest.mark.parametrize("driver", ["teleop", "bridge"])
def test_a_recorded_episode_earns_from_its_bag_what_it_earned_live(graph, demo, tmp_path, driver):
    arm = Arm(graph)
    graph.start("reward", ARM, demos=demo)
    graph.start("recorder", ARM, out=tmp_path / "bags")
    if driver == "bridge":
        graph.start("bridge", ARM, policy=save_run(tmp_path / "run", ARM, [-0.6, 0.8]))
        graph.says("bridge", "disarmed")
    graph.says("reward", "")
    graph.says("recorder", "")
    graph.pause(2)  # On a busy machine, two new nodes take over a second to find each other.
    graph.insist("otil/record/start")
    if driver == "bridge":
        graph.insist("otil/arm")
        graph.says("bridge", "horizon")
    else:
        perform(graph, arm, lambda t: np.array(ramp(t, 0.8)) + 0.03 * np.sin(9 * t))
    graph.insist("otil/record/stop")
    live = graph.summary()

    objective = Objective(load_demos([demo], ROBOT))
    [recorded] = load_demos([tmp_path / "bags"], ROBOT, as_scored=True).episodes
    replayed = objective.score(recorded)
    assert replayed.steps == STEPS
    assert replayed.episode_return == pytest.approx(sum(graph.rewards[-STEPS:]), rel=0.01)
    assert replayed.as_json() == pytest.approx({key: live[key] for key in replayed.as_json()})
    # The raw messages alone, sampled at ticks of their own, tell much the same story.
    [raw] = load_demos([tmp_path / "bags"], ROBOT).episodes
    begun = (raw.next_states != raw.states[0]).any(axis=1).argmax()  # It is recorded from before.
    resampled = objective.score(raw[begun : begun + STEPS])
    assert resampled.wasserstein == pytest.approx(live["wasserstein"], abs=0.25)


def test_bad_messages_are_named_once_and_survived(graph, demo):
    arm = Arm(graph)
    steps = graph.node.create_publisher(Float64MultiArray, "otil/step", RECENT_STEPS)
    node = graph.start("reward", variant(ARM, horizon=600), demos=demo)
    graph.says("reward", "scoring")
    for _ in range(3):
        arm.silent = True  # A message that a good one supersedes is not even decoded.
        arm.states.publish(JointState(name=["elbow", "shoulder"], position=[np.nan, 0.0]))
        arm.states.publish(JointState(name=["elbow", "shoulder"]))
        arm.states.publish(b"\x00\x01\x00\x00" + b"\xff" * 20)
        steps.publish(Float64MultiArray(data=[1.0]))
        graph.pause(0.12)
        arm.silent = False
        graph.pause(0.1)
    paid = len(graph.rewards)
    graph.wait(lambda: len(graph.rewards) > paid + 5, "more rewards")
    assert np.isfinite(graph.rewards).all()
    for cause in ("elbow.position is NaN", "0 numbers for 2 joints", "bytes are not"):
        assert node.log.read_text().count(cause) == 1


def test_a_missing_topic_is_named_with_what_the_graph_has(graph, demo):
    Arm(graph)
    graph.start("reward", ARM, "-r", "joint_states:=joint_state", demos=demo)
    here = graph.namespace
    graph.says("reward", f"nothing publishes {here}/joint_state; the graph has {here}/joint_states")
    assert not graph.rewards


def test_a_topic_of_another_type_is_named(graph, demo):
    graph.node.create_publisher(Float64MultiArray, "joint_states", 10)
    graph.start("reward", ARM, demos=demo)
    graph.says("reward", "is std_msgs/msg/Float64MultiArray, and the robot file says sensor_msgs")
    assert not graph.rewards


@pytest.mark.parametrize("node", ["reward", "recorder", "bridge", "learner", "sim"])
def test_a_bad_robot_file_ends_a_node_with_one_message(graph, node):
    process = graph.start(node, variant(ARM, rate=-1))
    assert graph.end(process, None) == 1
    [line] = process.log.read_text().splitlines()
    assert "rate: Input should be greater than 0" in line


def test_a_long_episode_is_summed_up_after_the_reset_and_under_the_given_settings(graph, tmp_path):
    robot, count = variant(ARM, rate=100, horizon=40), 3000
    layout, path = layout_of(robot), np.sin(np.linspace(0, [3, 7], count + 1))
    paths = (0.9 * path, 0.8 * path)
    shown, driven = (Episode(p[:-1], p[1:, ::-1], p[1:], Outcome.STOPPED) for p in paths)
    demos = save_npz(tmp_path / "demos.npz", [shown])
    steps = graph.node.create_publisher(Float64MultiArray, "otil/step", RECENT_STEPS)
    summaries = graph.collect(String, "otil/summary", lambda message: json.loads(message.data))
    graph.start("reward", robot, demos=demos, set="alpha=2 hidden=64")
    graph.says("reward", "")
    graph.wait(steps.get_subscription_count, "the node's subscription")
    codec = StepCodec(layout)
    for at, step in enumerate(map(Transition, driven.states, driven.actions, driven.next_states)):
        steps.publish(codec.encode(Step("bridge", 7, at, 0.0, step, policy=0)))
        graph.wait(lambda sent=at: len(graph.rewards) > sent - 200, "the node to keep up")
    graph.wait(lambda: len(graph.rewards) == count, "the rewards")

    answer = graph.summary()
    assert (answer["steps"], answer["episode"], answer["wasserstein"]) == (count, 7, None)
    graph.wait(lambda: summaries, "the summary")
    objective = Objective(load_demos([demos], layout.robot), overrides={"alpha": 2})
    expected = objective.score(replace(driven, rewards=np.array(graph.rewards))).as_json()
    assert answer["return"] == pytest.approx(expected["return"])
    assert {key: summaries[0][key] for key in expected} == pytest.approx(expected)
