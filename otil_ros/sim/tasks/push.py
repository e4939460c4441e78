"""A five-joint arm pushes a block across a table, onto a target."""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.tasks.base import Task

TARGET = np.array([0.36, 0.10])
CONTACT = 0.048  # From the block's centre to the tool's, when they touch.
HAND_SPEED = 0.12
# The lengths in push.xml: each of the two links, and the wrist's height above the shoulder.
LINK, WRIST_HEIGHT = 0.28, 0.02


class Push(Task):
    hand = 2

    def __init__(self) -> None:
        self._target: Floats | None = None

    def intent(self, readings: Floats) -> Floats | None:
        block, tool = readings[5:7], readings[7:9]
        left = math.dist(block, TARGET)
        if left < 0.01:
            return None
        ahead = (TARGET - block) / left
        aside = np.array([-ahead[1], ahead[0]])
        behind, off = (block - tool) @ ahead, (block - tool) @ aside
        if behind < 0.02 and left < 0.02:
            return None
        # Stand off behind the block until lined up with the target; then push.
        lined_up = math.exp(-((off / 0.015) ** 2))
        push = lined_up * min(0.25 + left / 0.06, 0.8)
        approach = (1 - lined_up) * (behind - CONTACT - 0.01) / 0.03
        motion = (push + approach) * ahead + off / 0.02 * aside
        return motion / max(1.0, math.hypot(*motion))

    def command(self, motion: Floats, readings: Floats, period: float) -> Floats:
        if self._target is None:
            self._target = readings[7:9].copy()
        self._target += HAND_SPEED * period * motion
        x, y = self._target
        reach = math.hypot(x, y)
        bend = math.acos(min(math.hypot(reach, WRIST_HEIGHT) / (2 * LINK), 1))
        shoulder = -math.atan2(WRIST_HEIGHT, reach) - bend
        pan = math.atan2(y, x)
        return np.array([pan, shoulder, 2 * bend, -shoulder - 2 * bend, -pan])
