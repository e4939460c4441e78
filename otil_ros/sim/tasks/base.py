"""How a scripted operator goes about a built-in task."""

from abc import ABC, abstractmethod

import numpy as np

from otil_ros.arrays import Floats


class Task(ABC):
    """An instance is one attempt by a scripted operator, who sees the robot's readings."""

    hand: int
    """How many directions the operator's hand moves in."""

    rng: np.random.Generator
    """For what differs from attempt to attempt. The operator sets it."""

    @abstractmethod
    def intent(self, readings: Floats) -> Floats | None:
        """How the operator means to move, each direction in [-1, 1]; None once it is done."""

    @abstractmethod
    def command(self, motion: Floats, readings: Floats, period: float) -> Floats:
        """The command that the teleop rig makes of a motion of the hand."""
