"""Tells which of several nodes that offer one service was there first."""

import time
from typing import NamedTuple

from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type
from otil_ros.ros.base import OtilNode

_TEXT = "std_msgs/msg/String"
SILENT = 1.0  # Seconds after which a node is taken to have gone. The graph keeps a dead one longer.


class Rival(NamedTuple):
    started: int
    is_busy: bool
    name: str


class Seniority:
    def __init__(self, node: OtilNode, service: str) -> None:
        topic = f"{node.resolve_service_name(service)}/_servers"
        self._name, self._started = node.get_fully_qualified_name(), time.time_ns()
        self._publisher = node.publisher(_TEXT, topic, 1)
        self._senior: tuple[Rival, float] | None = None
        node.listen(_TEXT, topic, self._hear, 10)

    def _hear(self, data: bytes) -> None:
        try:
            started, is_busy, name = message_type(_TEXT).decode(data).data.split(" ", 2)
            rival = Rival(int(started), is_busy == "1", name)
        except ValueError as error:
            raise OtilError("it does not say when its node started") from error
        if rival.started < self._started:
            self._senior = rival, time.monotonic()

    def senior(self, is_busy: bool) -> Rival | None:
        """Announce this node, and return a running one that started earlier. Call it often."""
        message = message_type(_TEXT).blank()
        message.data = f"{self._started} {int(is_busy)} {self._name}"
        self._publisher.publish(message_type(_TEXT).encode(message))
        return (
            self._senior[0]
            if self._senior and time.monotonic() - self._senior[1] < SILENT
            else None
        )
