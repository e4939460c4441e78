"""Compares the live graph with a robot file, and commands nothing."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rclpy.logging import LoggingSeverity

from otil_ros.control.guard import Guard
from otil_ros.control.homing import Homing
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.ros.base import OtilNode
from otil_ros.ros.listener import DISCOVERY, Listener
from otil_ros.ros.subscriptions import publishers

# These listen to command topics, and obey none.
ONLOOKERS = ("bridge_node", "reward_node", "recorder_node", "otil_", "rosbag2", "_ros2cli")


@dataclass
class TopicReport:
    topic: str
    role: str
    type: str
    rate: float
    age: float | None
    joints: list[str]
    nodes: list[str]
    """Who publishes a state topic, or obeys a command topic."""
    problems: list[str] = field(default_factory=list)


def controllers(node: Any, topic: str) -> list[Any]:
    ends = node.get_subscriptions_info_by_topic(topic)
    return [end for end in ends if not end.node_name.startswith(ONLOOKERS)]


class CheckNode(OtilNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("otil_check", **options)
        self.get_logger().set_level(LoggingSeverity.ERROR)
        self._layout = Layout(self.robot)
        self._listener = Listener(self, self._layout)

    def topics(self, seconds: float) -> list[TopicReport]:
        """Listen for `seconds`, once the robot is found or has had its time to be."""
        commands = [self.resolve_topic_name(spec.topic) for spec in self.robot.action]
        self.spin_for(
            DISCOVERY,
            lambda: not self._listener.problem() and all(controllers(self, c) for c in commands),
        )
        self._listener.rates()
        self.spin_for(seconds)
        return [self._topic(key, rate) for key, rate in self._listener.rates().items()]

    def _topic(self, key: str, rate: float) -> TopicReport:
        listener, signal = self._listener, self._listener.signals[key]
        name = self.resolve_topic_name(signal.spec.topic)
        age = listener.sampler.ages(listener.now()).get(signal.spec.topic)
        ends = controllers(self, name) if age is None else publishers(self, name)
        report = TopicReport(
            name,
            "command" if age is None else "state",
            ends[0].topic_type if ends else signal.spec.type,
            rate,
            None if age is None or np.isnan(age) else round(age, 3),
            list(signal.offered or (signal.spec.joints if age is None else ())),
            sorted(end.node_name for end in ends),
        )
        if diagnosis := listener.diagnosis(key):
            report.problems.append(f"{diagnosis}: {_advice(diagnosis)}")
        elif not ends and age is None:
            instead = listener.instead(key, lambda topic: len(controllers(self, topic)))
            report.problems.append(
                f"nothing obeys it; {instead}: start the controller, or fix `topic`"
            )
        return report

    def problems(self) -> list[str]:
        """What else would stand in the way of an episode."""
        layout, sampler, reset = self._layout, self._listener.sampler, self.robot.reset
        found = []
        try:
            guard = Guard(layout) if layout.action else None
            if reset and reset.home:
                Homing(layout)
            if guard and not self._listener.problem():
                guard.begin(sampler.readings, sampler.command(self.now()))
        except OtilError as error:
            found.append(str(error))
        if breach := layout.breach(sampler.readings):
            found.append(f"{breach}: move the robot inside, or widen `bounds`")
        served = dict(self.get_service_names_and_types())
        if reset and reset.service and self.resolve_service_name(reset.service) not in served:
            found.append(f"nothing serves {reset.service}: start it, or fix `reset.service`")
        return found


_ADVICE = {
    "/clock": "start the simulator, or leave out --sim-time",
    "nothing publishes": "start the driver, or fix `topic` or --namespace",
    "the robot file says": "fix `type`, and `fields` with it",
    "has not arrived": "fix the name under `joints`; or, if the topic is silent, its driver",
    "disagree": "stop one of them, or remap its topic",
    "unusable": "leave that out of `joints` or `fields`, or fix the driver",
    "stale": "if the topic is slow by design, set its `max_age`",
}


def _advice(diagnosis: str) -> str:
    return next((fix for sign, fix in _ADVICE.items() if sign in diagnosis), "check the driver")
