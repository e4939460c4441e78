"""Hands the robot from a policy to a person and back."""

from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout

BLEND_SECONDS = 0.3


class Takeover:
    """The person has the whole robot while commands keep coming on any takeover topic."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._release = layout.robot.takeover.release if layout.robot.takeover else 0.0
        self._blend = max(round(BLEND_SECONDS * layout.robot.rate), 2)
        self._theirs = np.zeros(len(layout.action_names))
        self._heard = np.full(len(self._theirs), -np.inf)
        self.begin()

    def begin(self) -> None:
        self.active = False
        """Whether the person chose the last command."""
        self._fading, self._offset = 0, np.zeros(len(self._theirs))

    def hear(self, entry: int, message: Any, now: float) -> None:
        """Take a person's command for an entry of `action`."""
        channel = self._layout.action[entry]
        places, values = channel.signal.read(message, np.inf)
        if not np.isfinite(values).all():
            raise OtilError("it has a NaN or an infinity")
        places = channel.places[places] - self._layout.sensed
        self._theirs[places], self._heard[places] = values, now

    def choose(self, asked: Floats, last: Floats, now: float) -> Floats:
        """The person's command, or else `asked`. At a change of hands it fades in from `last`."""
        layout = self._layout
        held = np.abs(now - self._heard) <= self._release
        if active := bool(held.any()):
            asked = np.where(held, self._theirs, layout.holding(last))
        asked = np.clip(asked, layout.low, layout.high)
        if active != self.active:
            self.active, self._fading, self._offset = active, self._blend, last - asked
            self._offset[layout.is_goal] = 0
        self._fading = max(self._fading - 1, 0)
        return asked + self._offset * (self._fading / self._blend)
