"""What every signal offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from otil_ros.arrays import Floats, Indices
from otil_ros.robot.coordinate import Coordinate
from otil_ros.robot.messages import MessageType
from otil_ros.robot.spec import TopicSpec


class Signal(ABC):
    """Message in, numbers out; and for commands, the way back."""

    coordinates: list[Coordinate]
    """What each number means."""

    timed = False
    """Whether a message describes a motion, so that its numbers depend on its age."""

    shares_message = False
    """Whether the entries of its topic all write into one message."""

    offered: tuple[str, ...] = ()
    """The joints of a recent message, to show a user who asked for another."""

    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        self.spec = spec
        self.kind = kind

    @cached_property
    def labels(self) -> list[str]:
        return [coordinate.label for coordinate in self.coordinates]

    @abstractmethod
    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        """The places in `labels` that the message speaks of, and its numbers for them."""

    @abstractmethod
    def write(self, message: Any, values: Floats, period: float) -> None:
        """Put a command into a message. It is meant to be reached in `period` seconds."""
