"""Drives a robot from a terminal's keyboard, and works the recorder."""

import os
import re
import select
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.logging import LoggingSeverity
from std_srvs.srv import Trigger

from otil_ros.arrays import Floats
from otil_ros.control.keys import Keys
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.ros.base import OtilNode
from otil_ros.ros.commander import Commander
from otil_ros.ros.listener import DISCOVERY, Listener
from otil_ros.ros.processes import Process

_KEY = re.compile(r"\x1b[\[O][0-9;]*.|.", re.DOTALL)
_SERVICES = {
    "1": "otil/record/start",
    "2": "otil/record/stop",
    "3": "otil/record/discard",
    "4": "otil/record/restore",
    "0": "otil/ready",
}
_LEGEND = "1: record  2: keep  3: discard  4: restore  0: ready for an episode  Esc: quit"


class TeleopNode(OtilNode):
    """It commands only while a key is held. With `takeover`, it does so through the bridge."""

    def __init__(
        self, keyboard: int, say: Callable[[str], None], takeover: bool, **options: Any
    ) -> None:
        super().__init__("otil_teleop", **options)
        if takeover and not self.robot.takeover:
            raise OtilError("--takeover needs `takeover: {topic: ...}` in the robot file")
        self.get_logger().set_level(LoggingSeverity.WARN)
        layout = Layout(self.robot)
        self._keyboard, self._say = keyboard, say
        self._listener = Listener(self, layout, self._refuse)
        topics = self.robot.takeover.topic if takeover and self.robot.takeover else None
        self._commander = Commander(self, self._listener, self._steer, self._refuse, topics)
        self._keys = Keys(layout)
        self._refused = False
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
        self._say("\n".join([*self._keys.legend, _LEGEND]))
        super().work()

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
        if not self._keys.are_held(now):
            self._commander.stop()
            self._refused = False
        elif breach := self._commander.straying():
            self._refuse(f"a bound was reached: {breach}")
        elif not (self._commander.driving or self._refused):
            try:
                self._commander.require_ready()
                self._commander.start()
            except OtilError as error:
                self._refuse(str(error))

    def _press(self, key: str, now: float) -> None:
        if self._keys.press(key, now):
            self._say("\n".join(self._keys.legend))
        if key in ("\x1b", "\x04"):
            self.interrupted = True
        elif client := self._callers.get(key):
            if client.service_is_ready():
                answer = client.call_async(Trigger.Request())
                answer.add_done_callback(lambda done: self._say(done.result().message))
            else:
                self._say(f"nothing serves {_SERVICES[key]}; for a recorder, give --out")

    def _steer(self, now: float) -> Floats:
        return self._keys.wish(self._commander.guard.last)

    def _refuse(self, why: str) -> None:
        """Stop, and stay stopped until the keys are let go."""
        self._commander.stop()
        self._refused = True
        self._say(f"Stopped: {why}")

    def close(self) -> None:
        self._commander.close()
