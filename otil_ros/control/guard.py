"""The one gate that every command passes."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from otil_ros.arrays import Floats, Mask
from otil_ros.control.goals import GoalFilter
from otil_ros.control.limits import Limits
from otil_ros.control.ramp import Ramp
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import QUATERNION, MessageType, set_time


class Guard:
    """Limits commands, spreads them over a step, and knows how to stop.

    `begin` once, then `aim` at each tick and `send` `substeps` times a step. `send` and `stop`
    return the messages to publish.
    """

    def __init__(self, layout: Layout) -> None:
        robot = layout.robot
        self.layout = layout
        self.substeps = math.ceil(robot.command_rate / robot.rate)
        self.limits = self._own = Limits.of(layout)
        """Those in force since `begin`."""
        self.sent: Floats | None = None
        self.last = layout.stop
        """The command that was sent last, or the one that `begin` took over."""
        self._period = 1 / (robot.rate * self.substeps)
        self._elapsed = self._period * np.arange(1, self.substeps + 1)[:, None]
        self._timed = np.zeros(len(layout.low), bool)
        for channel in layout.action:
            self._timed[channel.places - layout.sensed] = channel.signal.timed
        self._vectors = [places for places in layout.vectors if len(places) > 1]
        self._trained: dict[str, Any] | None = None
        self._check_file()
        shared: dict[str, Any] = {}
        self._messages = [self._template(channel, shared) for channel in layout.action]

    def _check_file(self) -> None:
        layout = self.layout
        if not layout.action:
            raise OtilError("the robot file has no `action`, so nothing can be commanded")
        lacks = {
            "`low` and `high`": ~np.isfinite(layout.low) | ~np.isfinite(layout.high),
            "`max_speed`": layout.is_position & ~layout.is_goal & np.isinf(self.limits.speed),
            "its measured position in `state`": layout.is_position & (layout.measured < 0),
        }
        for what, lacking in lacks.items():
            if lacking.any():
                name = layout.action_names[lacking.argmax()]
                raise OtilError(f"to command {name}, the robot file must give {what}")

    def _template(self, channel: Channel, shared: dict[str, Any]) -> Any:
        """A message that is known to be whole once the command is written into it."""
        kind = channel.signal.kind
        message = kind.blank()
        if channel.signal.shares_message:
            message = shared.setdefault(channel.signal.spec.key, message)
        try:
            channel.signal.write(message, np.full(len(channel.places), 0.5), 1.0)
            kind.encode(message)
        except Exception as error:
            raise OtilError(
                f"{channel.topic}: only floating-point fields of a fixed place can be commanded"
            ) from error
        _check_orientations(kind, message, kind.name, f"{channel.topic}: ")
        return message

    def begin(
        self, readings: Floats, in_force: Floats, trained: dict[str, Any] | None = None
    ) -> None:
        """Take over with no jump: positions from the command in force, and the rest from a stop.

        `trained` is the robot file that a policy was trained with. The tighter limits hold.
        """
        layout, own, rate = self.layout, self._own, self.layout.robot.rate
        if trained != self._trained:
            self.limits = Limits.of_both(layout, trained) if trained else own
            self._trained = trained
        limits, measured = self.limits, layout.positions(readings, 0.0)
        # A target may have been left at its full lead, and the reading is noisy.
        follows = np.abs(in_force - measured) <= own.lead + own.speed / rate
        start = layout.holding(np.where(follows, in_force, measured))
        outside = np.abs(_clip(start, limits.low, limits.high) - start) > limits.speed / rate
        if outside.any():
            at = outside.argmax()
            is_ours = not own.low[at] <= start[at] <= own.high[at]
            raise OtilError(
                f"{layout.action_names[at]} is at {start[at]:.4g}, outside `low` and `high`"
                f"{'' if is_ours else ' of the file that the policy was trained with'}; "
                "move it inside first"
            )
        self._ramps = {
            at: Ramp(
                float(start[at]),
                float(min(limits.low[at], start[at])),
                float(max(limits.high[at], start[at])),
                float(limits.speed[at] * self._period),
                float(limits.acceleration[at] * self._period**2),
                self.substeps,
            )
            for at in np.flatnonzero(np.isfinite(limits.speed)).tolist()
        }
        self._change = np.where(layout.is_position, np.inf, limits.acceleration) * self._elapsed
        self._measured = measured
        self._goals = GoalFilter(layout) if layout.is_goal.any() else None
        self._rest(start)
        self.sent = None

    def _rest(self, command: Floats) -> None:
        self.last, self._done = command, 0
        self._plan = np.tile(command, (self.substeps + 1, 1))

    def aim(self, asked: Floats, readings: Floats) -> None:
        """Plan this step's messages: the allowed way toward the command `asked`."""
        layout, limits = self.layout, self.limits
        if asked.shape != layout.low.shape or not np.isfinite(asked).all():
            raise OtilError(f"the command {asked.tolist()} is not {len(layout.low)} finite numbers")
        asked = _clip(asked, limits.low, limits.high)
        if self._goals:
            asked = self._goals(asked, self.last)
        asked = self._within_vector_speeds(asked, self.last, 1 / layout.robot.rate)
        measured = self._measured = layout.positions(readings, 0.0)
        before, plan = self._plan, np.empty_like(self._plan)
        plan[0] = self.last
        plan[1:] = _clip(asked, self.last - self._change, self.last + self._change)
        if self._ramps:
            # A step that was cut short goes on from its last message. A trajectory was sent whole.
            velocity = before[self._done] - before[max(self._done - 1, 0)]
            velocity[self._timed] = (before[-1] - before[-2])[self._timed]
            parts = self.last, velocity, asked, measured - limits.lead, measured + limits.lead
            rows = np.array(parts).T.tolist()
            for at, ramp in self._ramps.items():
                plan[1:, at] = ramp.plan(*rows[at])
        if self._vectors:
            self._slow_vectors(plan)
        self._plan, self._done = plan, 0

    def _within_vector_speeds(self, command: Floats, before: Floats, seconds: float) -> Floats:
        """Shorten each velocity, and each point's or turn's way from `before`, in its direction."""
        for places in self._vectors:
            is_way = self.layout.is_position[places[0]]
            start = before[places] * is_way
            room = self.limits.vector_speed[places] * (seconds if is_way else 1)
            if (excess := math.hypot(*(command[places] - start) / room)) > 1:
                command = command.copy()
                command[places] = start + (command[places] - start) / excess
        return command

    def _slow_vectors(self, plan: Floats) -> None:
        """Axes that are each within their speed may be over it together."""
        for before, row in pairwise(plan):
            row[:] = self._within_vector_speeds(row, before, self._period)

    def send(self, substep: int, now: float) -> list[tuple[Channel, Any]]:
        """The messages of one substep, counted from 0. The last carries the step's command."""
        repeat, self._done = self._done > 0, substep + 1
        self.sent = self.last = self._command(substep)
        return self._write(self.last, now, repeat)

    def _command(self, substep: int) -> Floats:
        return np.where(self._timed, self._plan[-1], self._plan[substep + 1])

    def stop(self, now: float) -> list[tuple[Channel, Any]]:
        """Zero speed, the last position sent, or the file's effort; nothing if nothing was sent."""
        if self.sent is None:
            return []
        self.sent = self.layout.holding(self.sent)
        self._rest(self.sent)
        return self.would_stop(now)

    def let_go(self, readings: Floats, which: Mask) -> None:
        """Have the stop hold these positions where they are measured, not at their last target."""
        if self.sent is not None:
            self._measured = self.layout.positions(readings, 0.0)
            yields = (
                which & self.layout.is_position & ~self.layout.is_goal
            )  # A stop keeps the grip.
            self.sent = np.where(yields, self._measured, self.sent)

    def would_stop(self, now: float, substep: int | None = None) -> list[tuple[Channel, Any]]:
        """The messages that would stop the robot now, or once `substep` is sent."""
        command = self.last if substep is None else self._command(substep)
        return self._write(self.layout.holding(command), now, repeat=False)

    def _write(self, command: Floats, now: float, repeat: bool) -> list[tuple[Channel, Any]]:
        layout = self.layout
        messages = []
        for spec, channel, message in zip(
            layout.robot.action, layout.action, self._messages, strict=True
        ):
            if repeat and channel.signal.timed:
                continue
            if hasattr(message, "header"):
                message.header.frame_id = spec.frame_id
                set_time(message.header.stamp, now)
            places, seconds = channel.places - layout.sensed, 1 / layout.robot.rate
            if channel.signal.timed:
                # The controller starts from the measured position, so a lead takes its own time.
                way = np.abs(command - self._measured) / self.limits.speed
                seconds = max(seconds, float(way[places].max()))
            channel.signal.write(message, command[places], seconds)
            messages.append((channel, message))
        return messages


def _clip(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.minimum(np.maximum(values, low), high)


def _check_orientations(kind: MessageType, message: Any, name: str, path: str) -> None:
    if (
        name == QUATERNION
        and abs(math.hypot(message.x, message.y, message.z, message.w) - 1) > 0.01
    ):
        raise OtilError(f"{path[:-1]} must be a unit quaternion: give `orientation: [x, y, z, w]`")
    for field, (shape, detail) in kind.fields(name).items():
        if shape == Nodetype.NAME:
            _check_orientations(kind, getattr(message, field), detail, f"{path}{field}.")
