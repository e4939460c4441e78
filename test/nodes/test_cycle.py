"""Resets between episodes, and a person taking over."""

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from live import Arm, Base, Learner
from std_srvs.srv import Trigger
from support import ARM, BASE, constant_policy, layout_of, variant


def test_the_robot_goes_home_slowly_then_the_service_then_the_operator(graph):
    reset = {"home": [-0.2, 0.1], "service": "tidy", "operator": True, "settle": 0.1}
    robot = variant(ARM, horizon=0.5, reset=reset)
    arm, tidied = Arm(graph), []
    learner = Learner(graph, constant_policy(layout_of(robot), [9, 9]))

    def tidy(request, response):
        tidied.append(arm.commands[-1])
        response.success = True
        return response

    graph.node.create_service(Trigger, "tidy", tidy)
    graph.start("bridge", robot)
    graph.says("bridge", "disarmed")
    assert not graph.call("otil/ready")[0]
    graph.insist("otil/arm")
    for episodes in range(2):
        graph.wait(lambda count=episodes: len(tidied) > count, "the service")
        graph.says("bridge", "waiting for the operator")
        sent = len(arm.commands)
        graph.pause(0.4)
        assert (len(learner.episodes), len(arm.commands)) == (episodes, sent)
        if not episodes:
            way = np.diff([[0, 0], *arm.commands], axis=0)
            assert np.median(np.abs(way[:, 0])) == pytest.approx(0.5 / 100)
            assert way[:, 0] == pytest.approx(-2 * way[:, 1])
        graph.insist("otil/ready")
    graph.wait(lambda: len(learner.episodes) == 2, "the second episode")
    assert tidied[:2] == [pytest.approx([-0.2, 0.1])] * 2
    for episode in learner.episodes:  # None of the way home is in them.
        assert (len(episode), episode.states[0].tolist()) == (10, pytest.approx([0.1, -0.2]))
        assert (np.diff(episode.actions, axis=0) > 0).all()


def test_a_blocked_way_home_is_given_up(graph):
    arm = Arm(graph)
    arm.stuck = True
    graph.bridge(variant(ARM, reset={"home": [1, 0], "timeout": 1}), [0, 0])
    graph.insist("otil/arm")
    graph.says("bridge", "disarmed: the reset did not finish in time: it was moving home")
    assert np.max(arm.commands) == pytest.approx(0.2)


def test_the_way_home_may_start_past_a_bound(graph):
    arm, robot = Arm(graph), variant(ARM, {"bounds": {"elbow": [-1, 0.2]}}, reset={"home": [0, 0]})
    arm.joints["elbow"] = 0.25
    graph.bridge(robot, [0, 0])
    graph.insist("otil/arm")
    graph.says("bridge", "driving")
    assert arm.joints["elbow"] == pytest.approx(0)


def test_a_person_takes_over_and_hands_back_with_no_jump(graph):
    robot = variant(BASE, takeover={"topic": "teleop"})
    base, held = Base(graph), []
    learner = Learner(graph, constant_policy(layout_of(robot), [9, 0]))
    teleop, back = graph.node.create_publisher(Twist, "teleop", 1), Twist()
    back.linear.x = -9.0
    graph.node.create_timer(0.05, lambda: held and teleop.publish(back))
    graph.start("bridge", robot)
    held.append(True)
    graph.says("bridge", "disarmed")
    graph.pause(0.5)
    assert (base.speeds, held.pop()) == ([], True)
    graph.pause(0.4)
    base.drive()
    held.append(True)
    graph.says("bridge", "taken over")
    graph.wait(lambda: base.speeds[-20:] == [-0.5] * 20, "the person's command")
    held.clear()
    graph.wait(lambda: base.speeds[-20:] == [0.5] * 20, "the policy's command")
    assert np.abs(np.diff(base.speeds)).max() < 0.34
    graph.insist("otil/disarm")
    graph.wait(lambda: learner.episodes, "the episode")
    [episode] = learner.episodes
    speeds = episode.actions[:, 0]
    assert set(speeds) == set(base.speeds) - {0}
    assert episode.corrections[speeds == -0.5].all()
    assert not episode.corrections[speeds == 0.5].any()
