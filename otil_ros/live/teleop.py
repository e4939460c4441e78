"""Drives a robot from a terminal's keyboard, a gamepad or a leader arm, and works the recorder."""

import os
import re
import select
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rclpy.logging import LoggingSeverity
from std_srvs.srv import Trigger

from otil_ros.arrays import Floats
from otil_ros.control import gamepad
from otil_ros.control.jog import Jog, ToolJog
from otil_ros.control.leader import Leader
from otil_ros.control.person import Person
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.shorthand import JOINT_STATE
from otil_ros.ros.base import OtilNode
from otil_ros.ros.commander import Commander
from otil_ros.ros.listener import DISCOVERY, Listener
from otil_ros.ros.processes import Process
from otil_ros.ros.subscriptions import Subscription

_KEY = re.compile(r"\x1b[\[O][0-9;]*.|.", re.DOTALL)
_SERVICES = {
    "1": "otil/record/start",
    "2": "otil/record/stop",
    "3": "otil/record/discard",
    "4": "otil/record/restore",
    "0": "otil/ready",
}
_LEGEND = "1: record  2: keep  3: discard  4: restore  0: ready for an episode  Esc: quit"


@dataclass(frozen=True)
class Inputs:
    """What is used beside the keyboard, and how."""

    takeover: bool = False
    """Command through the bridge."""
    tool: str | None = None
    """A body or site of the model to move, in place of the joints."""
    joy: str | None = None
    leader: str | None = None


def _jog(layout: Layout, tool: str | None) -> Jog:
    pairs = zip(layout.action_coordinates, layout.is_gripper, strict=True)
    if not (tool and any(each.joint and not is_gripper for each, is_gripper in pairs)):
        return Jog(layout)
    from otil_ros.robot.kinematics import Chain

    return ToolJog(layout, Chain(layout.robot, tool))


class TeleopNode(OtilNode):
    """It commands only while the person holds a key, the dead man's button or the leader."""

    def __init__(
        self, keyboard: int, say: Callable[[str], None], inputs: Inputs, **options: Any
    ) -> None:
        super().__init__("otil_teleop", **options)
        takeover = inputs.takeover
        if takeover and not self.robot.takeover:
            raise OtilError("--takeover needs `takeover: {topic: ...}` in the robot file")
        self.get_logger().set_level(LoggingSeverity.WARN)
        layout = Layout(self.robot)
        self._keyboard, self._say = keyboard, say
        self._listener = Listener(self, layout, self._refuse)
        topics = self.robot.takeover.topic if takeover and self.robot.takeover else None
        self._commander = Commander(self, self._listener, self._steer, self._refuse, topics)
        leader = Leader(layout, relative=takeover) if inputs.leader else None
        self._person = Person(_jog(layout, inputs.tool), leader)
        self._refused = self._was_steering = False
        self._inputs, self._hint = inputs, ""
        self._callers = {key: self.create_client(Trigger, name) for key, name in _SERVICES.items()}
        self._awaited: list[Any] = []

    def while_alive(self, recorder: Process) -> None:
        """End with the recorder, so that nobody drives a demo in vain."""
        self.every(0.25, recorder.require_alive)
        self._awaited.append(self._callers["1"])

    def work(self) -> None:
        """The keys are shown once they can work."""
        while not all(client.service_is_ready() for client in self._awaited):
            self.spin_once()
        self.spin_for(DISCOVERY, self._is_ready)
        termios.tcflush(self._keyboard, termios.TCIFLUSH)  # Old presses must not move the robot.
        self.every(0.01, self._poll)
        for topic, kind, hear in (
            (self._inputs.joy, gamepad.JOY, self._hear_joy),
            (self._inputs.leader, JOINT_STATE, self._hear_leader),
        ):
            if topic:
                subscription = Subscription(self, topic, kind, hear, 10)
                self.every(0.25, subscription.refresh)
                if not subscription.offers:
                    self._say(f"Nothing publishes {topic} yet.")
        pad = gamepad.LEGEND if self._inputs.joy else []
        self._say("\n".join([*self._person.keys.legend, *pad, _LEGEND]))
        super().work()

    def _hear_joy(self, data: bytes) -> None:
        joy = message_type(gamepad.JOY).decode(data)
        for key in self._person.gamepad.hear(joy, time.monotonic()):
            self._call(key)

    def _hear_leader(self, data: bytes) -> None:
        assert self._person.leader
        joints, readings = message_type(JOINT_STATE).decode(data), self._listener.sampler.readings
        hint = self._person.leader.hear(joints, readings, time.monotonic())
        if hint and hint != self._hint:
            self._hint = hint
            self._say(f"To lead, {hint} the robot's.")

    def _is_ready(self) -> bool:
        with suppress(OtilError):
            self._commander.require_ready()
            return True
        return False

    def _poll(self) -> None:
        now = time.monotonic()
        if select.select([self._keyboard], [], [], 0)[0]:
            typed = os.read(self._keyboard, 4096).decode(errors="replace")
            for key in _KEY.findall(typed) or ["\x1b"]:
                self._press(key.replace("\x1bO", "\x1b["), now)
        is_steering, is_gripping = self._person.is_steering(now), self._person.is_gripping(now)
        has_let_go, self._was_steering = self._was_steering and not is_steering, is_steering
        if has_let_go or not (is_steering or is_gripping):
            self._commander.stop()
            self._refused = False
        elif breach := self._commander.straying():
            self._refuse(f"a bound was reached: {breach}")
        elif not (self._commander.driving or self._refused):
            try:
                self._commander.require_ready()
                self._person.begin()
                self._commander.start()
            except OtilError as error:
                self._refuse(str(error))

    def _press(self, key: str, now: float) -> None:
        if self._person.press(key, now):
            self._say("\n".join(self._person.keys.legend))
        if key in ("\x1b", "\x04"):
            self.interrupted = True
        elif key in self._callers:
            self._call(key)

    def _call(self, key: str) -> None:
        if (client := self._callers[key]).service_is_ready():
            answer = client.call_async(Trigger.Request())
            answer.add_done_callback(lambda done: self._say(done.result().message))
        else:
            self._say(f"nothing serves {_SERVICES[key]}; for a recorder, give --out")

    def _steer(self, now: float) -> Floats:
        last, readings = self._commander.guard.last, self._listener.sampler.readings
        return self._person.command(last, readings, time.monotonic())

    def _refuse(self, why: str) -> None:
        """Stop, and stay stopped until the keys are let go."""
        self._commander.stop()
        self._person.let_go()
        self._refused = True
        self._say(f"Stopped: {why}")

    def close(self) -> None:
        self._commander.close()
