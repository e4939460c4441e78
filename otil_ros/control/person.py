"""What a person asks of a robot, by keyboard, gamepad and leader arm together."""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.gamepad import Gamepad
from otil_ros.control.goals import DWELL, LONGEST_GOAL
from otil_ros.control.jog import Jog
from otil_ros.control.keys import Keys
from otil_ros.control.leader import Leader


class Person:
    """Times are seconds on a steady clock."""

    def __init__(self, jog: Jog, leader: Leader | None = None) -> None:
        self.keys, self.gamepad, self.leader = Keys(jog.names), Gamepad(jog.roles), leader
        self._jog = jog
        self._goals, self._goals_until = np.zeros(len(jog.names)), -np.inf
        self._is_led = False

    def press(self, key: str, now: float) -> bool:
        """Returns whether the keys' legend has changed."""
        if key == " ":
            self.let_go()
        elif self.leader:
            self.leader.let_go(until_rest=False)
        return self.keys.press(key, now)

    def is_steering(self, now: float) -> bool:
        """Whether a key, the gamepad's dead man's button or the leader is held."""
        is_led = bool(self.leader and self.leader.is_held(now))
        return self.keys.are_held(now) or self.gamepad.is_held(now) or is_led

    def is_gripping(self, now: float) -> bool:
        """Whether a goal may still be waiting for its turn: a tap is shorter than that can take."""
        self._direction(now)
        return now < self._goals_until

    def _direction(self, now: float) -> Floats:
        direction = np.clip(self.keys.direction(now) + self.gamepad.direction(now), -1, 1)
        if now >= self._goals_until:
            self._goals[:] = 0
        if (asked := self._jog.is_goal & (direction != 0)).any():
            self._goals[asked], self._goals_until = direction[asked], now + LONGEST_GOAL + DWELL
        return np.where(self._jog.is_goal, self._goals, direction)

    def begin(self) -> None:
        """Commands are about to start, after a stop."""
        self._jog.begin()
        self._is_led = False

    def let_go(self) -> None:
        """After a fault or a stop, nothing goes on until the person has paused."""
        self.gamepad.let_go()
        self._goals_until = -np.inf
        if self.leader:
            self.leader.let_go(until_rest=True)

    def command(self, last: Floats, readings: Floats, now: float) -> Floats:
        command = self._jog.command(self.keys.share * self._direction(now), last, readings)
        was_led, self._is_led = self._is_led, bool(self.leader and self.leader.is_held(now))
        if not (self.leader and self._is_led):
            return command
        if not was_led:
            self.leader.begin(last)
        return self.leader.command(command)
