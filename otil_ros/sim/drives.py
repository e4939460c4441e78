"""Simulated controllers: each turns the messages of one command topic into joints' setpoints."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.motion import Motion
from otil_ros.robot.signals.joints import JointTrajectory
from otil_ros.robot.spec import ActionSpec
from otil_ros.sim.parts import Joints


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
        _require_finite(values)
        if len(places) < len(self._stop):
            values, given = self._newest().copy(), values
            values[places] = given
        self._queue.append((due, values))

    def _newest(self) -> Floats:
        command: Floats = (self._queue[-1] if self._queue else self._held)[1]
        return command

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


class TrajectoryDrive(Drive):
    """A trajectory controller: a message replaces the last, and starts from the measured state."""

    state = (*Drive.state, "_motion")

    def __init__(self, spec: ActionSpec, joints: Joints, signal: JointTrajectory) -> None:
        super().__init__(spec, joints, signal.read)
        self._signal = signal
        self._motion: Motion | None = None

    def rest(self, data: mujoco.MjData) -> None:
        super().rest(data)
        self._motion = None

    def hear(self, message: Any, due: float, clock: float) -> None:
        motion = self._signal.motion(message, clock, self._stop)  # `_begin` fills in the start.
        if len(motion.places):
            has_start = len(motion.times) > len(message.points)
            self._queue.append(
                (due, (replace(motion, times=motion.times - clock + due), has_start))
            )

    def assume(self, data: mujoco.MjData, message: Any, now: float) -> None:
        places, values = self._read(message)
        held = self._held[1].copy()
        held[places] = values
        self._held = now, held

    def blind_for(self, now: float) -> float:
        return next((due - now for due, _ in self._queue if due > now + 1e-9), math.inf)

    def setpoints(self, data: mujoco.MjData, ends: Floats, step: float) -> Floats:
        middles, now = ends - step / 2, ends[0] - step
        rows = self._follow(middles)
        while self._queue and self._queue[0][0] < ends[0] - 1e-9:
            due, (motion, has_start) = self._queue.popleft()
            self._held = due, rows[0]
            self._motion = self._begin(motion, data, due - now) if has_start else motion
            before, rows = rows[0], self._follow(middles)
            rows[0] += (before - rows[0]) * max(due - now, 0) / step
        return rows

    def _begin(self, motion: Motion, data: mujoco.MjData, wait: float) -> Motion:
        positions, velocities = motion.positions.copy(), motion.velocities.copy()
        velocities[0] = self.joints.velocities(data)[motion.places]
        positions[0] = self.joints.positions(data)[motion.places] + wait * velocities[0]
        return replace(motion, positions=positions, velocities=velocities)

    def _follow(self, times: Floats) -> Floats:
        rows = np.tile(self._held[1], (len(times), 1))
        if self._motion:
            rows[:, self._motion.places] = self._motion.at(times)
        return rows


def _require_finite(values: Floats) -> None:
    if not math.isfinite(sum(values.tolist())):
        raise OtilError("it has a NaN or an infinity")
