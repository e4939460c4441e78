"""Compares the live graph with a robot file, and commands nothing."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rclpy.logging import LoggingSeverity

from otil_ros.control.drive import live_guard
from otil_ros.control.homing import Homing
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.signals.camera import Camera
from otil_ros.robot.spec import ActionSpec
from otil_ros.ros.base import OtilNode
from otil_ros.ros.gripper import server_problem
from otil_ros.ros.listener import DISCOVERY, Listener
from otil_ros.ros.sources import controllers
from otil_ros.ros.subscriptions import publishers


@dataclass
class TopicReport:
    topic: str
    role: str
    type: str
    rate: float
    joints: list[str]
    nodes: list[str]
    """Who publishes a state topic, or obeys a command topic."""
    age: float | None = None
    offset: float | None = None
    """Seconds by which its stamps are behind our clock: its delay, and the clocks' difference."""
    size: list[int] | None = None
    """An image's width and height."""
    problems: list[str] = field(default_factory=list)


class CheckNode(OtilNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("otil_check", **options)
        self.get_logger().set_level(LoggingSeverity.ERROR)
        self._layout = Layout(self.robot)
        self._listener = Listener(self, self._layout)

    def topics(self, seconds: float) -> list[TopicReport]:
        """Listen for `seconds`, once the robot is found or has had its time to be."""
        self.spin_for(
            DISCOVERY,
            lambda: not self._listener.problem() and all(map(self._is_obeyed, self.robot.action)),
        )
        self._listener.rates()
        self.spin_for(seconds)
        return [self._topic(key, rate) for key, rate in self._listener.rates().items()]

    def _topic(self, key: str, rate: float) -> TopicReport:
        report = (
            self._state(key, rate) if key in self._listener.stamps else self._command(key, rate)
        )
        if finding := self._listener.finding(key):
            report.problems = [f"{finding.text}: {finding.cause.value}"]
        return report

    def _state(self, key: str, rate: float) -> TopicReport:
        listener, signal = self._listener, self._listener.signals[key]
        name, now = self.resolve_topic_name(signal.spec.topic), listener.now()
        age, stamps = listener.sampler.ages(now)[signal.spec.topic], listener.stamps[key]
        ends = publishers(self, name)
        report = TopicReport(
            name,
            "state",
            ends[0].topic_type if ends else signal.spec.type,
            rate,
            list(signal.offered),
            sorted(end.node_name for end in (*ends, *listener.frames.sources(key))),
            None if np.isnan(age) else round(age, 3),
            None if stamps.offset is None else round(stamps.offset, 3),
        )
        if late := stamps.problem(now):
            report.problems.append(late)
        if isinstance(signal, Camera) and signal.latest is not None:
            from otil_ros.vision.frames import decode

            try:
                report.size = list(decode(signal.latest).shape[1::-1])
            except OtilError as error:
                report.problems.append(str(error))
        return report

    def _command(self, key: str, rate: float) -> TopicReport:
        specs = [spec for spec in self.robot.action if spec.key == key]
        spec, joints = specs[0], [joint for each in specs for joint in each.joints]
        if spec.server:
            name = self.resolve_topic_name(spec.server.name)
            report = TopicReport(name, "command", spec.server.type, rate, joints, [])
            report.problems += filter(None, [server_problem(self, spec)])
            return report
        ends = controllers(self, name := self.resolve_topic_name(spec.topic))
        kind, nodes = ends[0].topic_type if ends else spec.type, sorted(e.node_name for e in ends)
        report = TopicReport(name, "command", kind, rate, joints, nodes)
        if not ends:
            instead = self._listener.instead(key, lambda topic: len(controllers(self, topic)))
            report.problems.append(
                f"nothing obeys it; {instead}: start the controller, or fix `topic`"
            )
        return report

    def _is_obeyed(self, spec: ActionSpec) -> bool:
        if spec.server:
            return not server_problem(self, spec)
        return bool(controllers(self, self.resolve_topic_name(spec.topic)))

    def problems(self) -> list[str]:
        """What else would stand in the way of an episode."""
        layout, sampler, reset = self._layout, self._listener.sampler, self.robot.reset
        found = []
        try:
            guard = live_guard(layout) if layout.action else None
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
