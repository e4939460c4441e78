"""Resets between episodes, and a person taking over."""

from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from live import Arm, Base, Learner
from std_srvs.srv import Trigger
from support import ARM, BASE, constant_policy, layout_of, variant


def test_the_robot_goes_home_then_the_service_then_the_operator(graph):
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
        graph.insist("otil/ready")
    graph.wait(lambda: len(learner.episodes) == 2, "the second episode")
    assert tidied[:2] == [pytest.approx([-0.2, 0.1])] * 2
    for episode in learner.episodes:  # None of the way home is in them.
        assert (len(episode), episode.states[0].tolist()) == (10, pytest.approx([0.1, -0.2]))
        assert (np.diff(episode.actions, axis=0) > 0).all()


def test_episodes_follow_one_another_only_while_the_same_learner_is_at_work(graph):
    robot = variant(ARM, horizon=0.2, reset={"home": [0, 0], "pace": 1, "settle": 0})
    arm, policy = Arm(graph), constant_policy(layout_of(robot), [9, 0])
    learner = Learner(graph, policy)
    learner.is_working = True
    graph.start("bridge", robot)
    graph.insist("otil/arm")
    graph.says("bridge", "waiting for the learner")
    assert len(learner.episodes) == 2
    graph.wait(lambda: len(learner.episodes) == 3, "it to go on with the old policy")
    learner.is_working = False
    graph.says("bridge", "disarmed: it was waiting for the learner for 5 s")
    learner.send(policy)
    graph.insist("otil/arm")
    graph.says("bridge", "waiting for the learner")
    graph.pause(0.2)
    count, again = len(arm.commands), Learner(graph, policy)
    graph.says("bridge", "disarmed: the learner was started again")
    again.send(SimpleNamespace(to_bytes=lambda: policy.to_bytes()[:-9]))
    graph.pause(0.2)
    graph.refuses("policy")
    assert len(arm.commands) == count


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
    assert np.abs(np.diff(base.speeds)).max() < 0.21
    graph.insist("otil/disarm")
    graph.wait(lambda: learner.episodes, "the episode")
    [episode] = learner.episodes
    speeds = episode.actions[:, 0]
    assert set(speeds) <= set(base.speeds)
    assert episode.corrections[speeds == -0.5].all()
    assert not episode.corrections[speeds == 0.5].any()
