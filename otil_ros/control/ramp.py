"""Moves one position target, message by message, within a speed and an acceleration."""

import math


class Ramp:
    """A steady motion passes unchanged, and a jump is approached with no overshoot.

    `speed` and `acceleration` are per message, and a step has `count` messages. These are plain
    floats, since for a handful of joints they are several times faster than arrays.
    """

    def __init__(
        self, start: float, low: float, high: float, speed: float, acceleration: float, count: int
    ) -> None:
        self._low, self._high, self._speed, self._acceleration = low, high, speed, acceleration
        self._count = count
        self._asked, self._pace = start, 0.0

    def plan(
        self, place: float, velocity: float, asked: float, least: float, most: float
    ) -> list[float]:
        """The targets of one step toward `asked`, which brake for `least` and `most`."""
        speed, acceleration = self._speed, self._acceleration
        # A command that has moved one way for two steps is expected to go on: no braking for it.
        before, self._pace = self._pace, (asked - self._asked) / self._count
        self._asked = asked
        up, down = min(before, self._pace, speed), min(-before, -self._pace, speed)
        goal = min(max(min(max(asked, least), most), self._low), self._high)
        ceiling = max(min(asked + self._braking_distance(up), most, self._high), goal)
        floor = min(max(asked - self._braking_distance(down), least, self._low), goal)
        targets = []
        for left in range(self._count, 0, -1):
            wanted = (goal - place) / left
            if wanted > 0:
                wanted = min(wanted, speed, self._fastest(ceiling - place))
            elif wanted < 0:
                wanted = -min(-wanted, speed, self._fastest(place - floor))
            velocity = min(max(wanted, velocity - acceleration), velocity + acceleration)
            place = min(max(place + velocity, self._low), self._high)
            targets.append(place)
        return targets

    def _braking_distance(self, velocity: float) -> float:
        return velocity * velocity / (2 * self._acceleration) if velocity > 0 else 0.0

    def _fastest(self, room: float) -> float:
        """The largest v for which v + (v - a) + (v - 2a) + ... fits into `room`."""
        more = int(math.sqrt(2 * room / self._acceleration + 0.25) - 0.5)
        return room / (more + 1) + self._acceleration * more / 2
