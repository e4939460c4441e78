"""Simulated controllers: each turns the messages of one command topic into joints' setpoints."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.robot.spec import ActionSpec
from otil_ros.sim.parts import Joints

_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")


class Drive:
    """A forward controller: it holds each command until the next, or until its `timeout`.

    Times are seconds since the reset. Arrays in `state` are replaced, and never written to.
    """

    state: tuple[str, ...] = ("_held", "_queue")
    """The attributes that a snapshot holds."""

    def __init__(
        self,
        spec: ActionSpec,
        joints: Joints,
        read: Callable[[Any], tuple[Indices, Floats]],
    ) -> None:
        self.spec, self.joints, self._read = spec, joints, read
        self.mode: str = spec.mode
        """The mode of the setpoints."""
        self._stop = np.zeros(len(joints.names)) + (spec.stop or 0.0)
        self._timeout = math.inf if spec.mode == "position" else spec.timeout or math.inf
        self._held: tuple[float, Any] = 0.0, self._stop
        self._queue: deque[tuple[float, Any]] = deque()

    def rest(self, data: mujoco.MjData) -> None:
        """Forget all commands, and keep still."""
        self._held = 0.0, self.joints.positions(data) if self.mode == "position" else self._stop
        self._queue = deque()

    def hear(self, message: Any, due: float, clock: float) -> None:
        """Take a command that acts from `due` on. `clock` is its arrival, as stamps tell time."""
        places, values = self._read(message)
        if not len(places):  # It is for another entry on this topic.
            return
        require_finite(values)
        newest = (self._queue[-1] if self._queue else self._held)[1]
        if len(places) < len(newest):
            values, given = newest.copy(), values
            values[places] = given
        self._queue.append((due, values))

    def assume(self, data: mujoco.MjData, message: Any, now: float) -> None:
        """Have a command in force at once, as though it had been for long."""
        self.hear(message, now, now)
        self._held = self._queue.pop()

    def blind_for(self, now: float) -> float:
        """For how many seconds it can give setpoints without another look at the robot."""
        return math.inf

    def setpoints(self, data: mujoco.MjData, ends: Floats, step: float) -> Floats:
        """The mean command over each of the physics steps that end at `ends`.

        So a delay need not be a whole number of steps, and the motion varies smoothly with it.
        """
        changes, queue, end = [self._held], self._queue, ends[-1]
        while True:
            following = queue[0][0] if queue else math.inf
            expiry = changes[-1][0] + self._timeout
            if expiry < min(following, end) and changes[-1][1] is not self._stop:
                changes.append((expiry, self._stop))
            if following >= end:
                break
            changes.append(queue.popleft())
        self._held = changes[-1]
        if len(changes) == 1:
            return np.broadcast_to(self._held[1], (len(ends), len(self._held[1])))
        times, values = zip(*changes, strict=True)
        commands = np.array(values)
        shares = np.minimum(np.maximum(np.subtract.outer(ends, times[1:]) / step, 0.0), 1.0)
        rows: Floats = commands[0] + shares @ (commands[1:] - commands[:-1])
        return rows


def require_finite(values: Floats) -> None:
    if not math.isfinite(sum(values.ravel().tolist())):
        raise OtilError("it has a NaN or an infinity")


def make_drive(model: mujoco.MjModel, sim: SimSpec, channel: Channel) -> Drive:
    spec = channel.signal.spec
    assert isinstance(spec, ActionSpec)
    if spec.joints:
        return Drive(spec, Joints(model, sim, spec.joints, spec.topic), channel.signal.read)
    if spec.type not in _TWISTS or sim.wheels is None:
        raise OtilError(f"{spec.topic}: the simulator takes `joints`, or a Twist with `sim.wheels`")
    wheels, both = sim.wheels, np.arange(2)

    def read(message: Any) -> tuple[Indices, Floats]:
        twist = getattr(message, "twist", message)
        turn = twist.angular.z * wheels.separation / 2
        return both, np.array([twist.linear.x - turn, twist.linear.x + turn]) / wheels.radius

    return Drive(spec, Joints(model, sim, [wheels.left, wheels.right], "sim.wheels"), read)
