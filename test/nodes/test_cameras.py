import numpy as np
import pytest
from filmed import KEY, cloned, filmed
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from otil_ros.episodes.episode import Episode
from otil_ros.episodes.steps import SCORED_TOPIC, StepCodec
from otil_ros.rewards.objective import Objective
from otil_ros.vision.frames import to_jpeg


class Filmed:
    """Stands in for the arm of `push`, with a camera that shows the first frame of the demos."""

    def __init__(self, graph):
        film, node = filmed(), graph.node
        self.frame, self._count = film.view.record.frames[0], 0
        names, start = film.demos.layout.robot.state[0].joints, film.encoder.states[0, :5]
        self._joints = JointState(name=names, position=start.tolist())
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._images = node.create_publisher(CompressedImage, KEY, 1)
        node.create_subscription(
            Float64MultiArray, film.demos.layout.action[0].topic, self._obey, 10
        )
        node.create_service(Trigger, "sim/reset", lambda *_: Trigger.Response(success=True))
        node.create_timer(0.04, self._publish)

    def _obey(self, command):
        self._joints.position = list(command.data)

    def _publish(self):
        self._count += 1
        data = to_jpeg(self.frame // 2 * 2 + self._count % 2).tobytes()
        self._images.publish(CompressedImage(format="jpeg", data=data))
        self._states.publish(self._joints)


def partly_hidden(frame, scene):
    hidden = frame.copy()
    for column in range(0, frame.shape[1], 4):
        hidden[:, :column] = 120
        if scene.match(hidden) < 0.5:
            return hidden
    raise AssertionError("it has no steady edges")


def test_the_bridge_encodes_images_and_stops_when_the_camera_is_covered(graph):
    run, film, robot = cloned(), filmed(), Filmed(graph)
    hidden = partly_hidden(robot.frame, film.view.scene)
    steps = graph.collect(Float64MultiArray, "otil/step", StepCodec(film.demos.layout).decode)
    graph.start("bridge", film.plain, policy=run)
    graph.says("bridge", "disarmed")
    graph.insist("otil/arm")
    graph.wait(lambda: len(steps) > 2, "steps")
    assert np.allclose(steps[1].transition.state[5:8], film.view.record.keypoints[0, 0], atol=0.003)

    shown, robot.frame = robot.frame, np.full_like(robot.frame, 120)
    graph.says("bridge", "covered")
    graph.wait(lambda: steps[-1].outcome, "the episode to end")
    assert steps[-1].outcome.name == "STOPPED"

    robot.frame = np.roll(shown, 6, axis=1)
    graph.wait(lambda: "moved" in graph.call("otil/arm")[1], "a refusal")
    assert graph.call("otil/arm")[0] is False

    # A view that an episode left poor is judged after the reset, before anything is driven.
    robot.frame = shown
    graph.insist("otil/arm")
    graph.says("bridge", "driving")
    robot.frame = hidden
    graph.pause(0.5)
    graph.insist("otil/disarm")
    graph.wait(lambda: steps[-1].outcome, "the episode to end")
    count = len(steps)
    assert graph.call("otil/arm")[0]
    graph.says("bridge", "has been moved")
    assert len(steps) == count


def test_the_reward_node_pays_for_what_the_camera_shows(graph):
    run, film, _ = cloned(), filmed(), Filmed(graph)
    steps = graph.collect(Float64MultiArray, SCORED_TOPIC, StepCodec(film.demos.layout).decode)
    graph.start("reward", film.plain, demos=film.bags, policy=run)
    graph.wait(lambda: len(steps) > 2, "rewards")
    assert np.allclose(steps[0].transition.state[5:8], film.view.record.keypoints[0, 0], atol=0.003)
    episode = Episode.of([step.transition for step in steps[:3]])
    assert [step.reward for step in steps[:3]] == pytest.approx(
        Objective(film.demos).rewards(episode), rel=1e-3
    )
