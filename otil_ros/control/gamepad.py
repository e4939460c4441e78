"""What a gamepad's `sensor_msgs/Joy` messages mean for a robot."""

from typing import Any, NamedTuple

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.jog import MOTIONS
from otil_ros.errors import OtilError

JOY = "sensor_msgs/msg/Joy"
SILENCE = 0.2  # Seconds. The joy package repeats its message at 20 Hz.
DEAD_ZONE = 0.1
LEGEND = [
    "Gamepad: hold LB to move. Left stick: x, y.  Right stick: z, yaw.  D-pad: pitch, roll.",
    "A / B: the gripper, up and down.  Start: record  Y: keep  X: discard  Back: ready",
]


class _Pad(NamedTuple):
    sticks: list[int]
    """The axes: left up, left sideways, right up, right sideways."""
    enable: int
    keys: dict[int, str]
    """The buttons that stand for keys."""


_KEYS = {3: "2", 2: "3"}
_BY_AXES = {
    6: _Pad([1, 0, 3, 2], 9, _KEYS | {6: "1", 4: "0"}),  # Any pad, by game_controller_node.
    8: _Pad([1, 0, 4, 3], 4, _KEYS | {7: "1", 6: "0"}),  # An Xbox pad, by joy_node.
}
_LEAST_BUTTONS = {6: 15, 8: 8}
_ORDER = ("x", "y", "z", "rz", "ry", "rx", "grip")  # That of the sticks, the D-pad, and A / B.


class Gamepad:
    """It counts only while the dead man's button is held, having been pressed with sticks at rest.

    So neither a stuck stick nor an unknown pad's trigger, which rests at 1, can start the robot.
    """

    def __init__(self, roles: list[str | None]) -> None:
        """`roles` are those of a `Jog`. Controls with none take the sticks that are left."""
        self._mix = np.array([[role == each for each in _ORDER] for role in roles], np.float64)
        if "y" not in roles:  # A base is steered with either stick.
            self._mix[:, _ORDER.index("y")] = self._mix[:, _ORDER.index("rz")]
        spare = np.flatnonzero(~self._mix[:, : len(MOTIONS)].any(axis=0))
        others = [at for at, role in enumerate(roles) if role is None]
        for control, stick in zip(others, spare, strict=False):
            self._mix[control, stick] = 1
        self._inputs, self._heard = np.zeros(len(_ORDER)), -np.inf
        self._enabled, self._down = False, set[str]()

    def hear(self, joy: Any, now: float) -> list[str]:
        """Returns the keys that newly pressed buttons stand for."""
        axes, buttons = np.asarray(joy.axes, np.float64), np.asarray(joy.buttons) != 0
        pad = _BY_AXES.get(len(axes))
        if pad is None or len(buttons) < _LEAST_BUTTONS[len(axes)] or not np.isfinite(axes).all():
            self._enabled = False
            raise OtilError(
                f"a pad with {len(axes)} axes and {len(buttons)} buttons is not known: "
                "publish it with `ros2 run joy game_controller_node`"
            )
        sticks, pressed = np.clip(axes[pad.sticks], -1, 1), buttons.astype(np.float64)
        sticks = np.sign(sticks) * np.maximum(np.abs(sticks) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
        cross = axes[[7, 6]] if len(axes) == 8 else pressed[[11, 13]] - pressed[[12, 14]]
        self._inputs = np.r_[sticks, cross, pressed[0] - pressed[1]]
        goes_on = self._enabled and now - self._heard < SILENCE
        self._enabled = bool(buttons[pad.enable]) and (goes_on or not sticks.any())
        self._heard = now
        before, self._down = self._down, {key for at, key in pad.keys.items() if buttons[at]}
        return sorted(self._down - before)

    def let_go(self) -> None:
        self._enabled = False

    def is_held(self, now: float) -> bool:
        return self._enabled and now - self._heard < SILENCE

    def direction(self, now: float) -> Floats:
        return np.clip(self._mix @ self._inputs, -1, 1) * self.is_held(now)
