"""The one gate between a wish and a command."""

import math
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import QUATERNION, MessageType, set_time

LEAD_STEPS = 4  # Without `max_lead`, a target leads by at most this many steps at `max_speed`.


class Guard:
    """Limits commands, spreads them over a step, and knows how to stop.

    `begin` once, then `aim` at each tick and `send` `substeps` times a step. `send` and `stop`
    return the messages to publish.
    """

    def __init__(self, layout: Layout) -> None:
        robot = layout.robot
        self.layout = layout
        self.substeps = math.ceil(robot.command_rate / robot.rate)
        self.sent: Floats | None = None
        self._position = layout.is_position
        speed = layout.per_action("max_speed", np.inf)
        self._change = np.minimum(speed, layout.per_action("max_acceleration", np.inf)) / robot.rate
        lead = layout.per_action("max_lead", np.nan)
        self._lead = np.where(np.isnan(lead), LEAD_STEPS * speed / robot.rate, lead)
        self._ramped = self._position.copy()
        for channel in layout.action:
            if channel.signal.timed:  # The controller interpolates.
                self._ramped[channel.places - layout.sensed] = False
        self._from = self._to = self.last = layout.stop
        """The command that was sent last, or the one that `begin` took over."""
        self._check_file(speed)
        self._messages = [self._template(channel) for channel in layout.action]

    def _check_file(self, speed: Floats) -> None:
        layout = self.layout
        if not layout.action:
            raise OtilError("the robot file has no `action`, so nothing can be commanded")
        lacks = {
            "`low` and `high`": ~np.isfinite(layout.low) | ~np.isfinite(layout.high),
            "`max_speed`": self._position & ~np.isfinite(speed),
            "its measured position in `state`": self._position & (layout.measured < 0),
        }
        for what, lacking in lacks.items():
            if lacking.any():
                name = layout.action_names[lacking.argmax()]
                raise OtilError(f"to command {name}, the robot file must give {what}")

    def _template(self, channel: Channel) -> Any:
        """A message that is known to be whole once the command is written into it."""
        kind = channel.signal.kind
        message = kind.blank()
        try:
            channel.signal.write(message, np.full(len(channel.places), 0.5), 1.0)
            kind.encode(message)
        except Exception as error:
            raise OtilError(
                f"{channel.topic}: only floating-point fields of a fixed place can be commanded"
            ) from error
        _check_orientations(kind, message, kind.name, f"{channel.topic}: ")
        return message

    def begin(self, readings: Floats, in_force: Floats) -> None:
        """Take over with no jump: positions from the command in force, and the rest from a stop."""
        layout = self.layout
        measured = layout.positions(readings, 0.0)
        # A target may have been left at its full lead, and the reading is noisy.
        follows = np.abs(in_force - measured) <= self._lead + self._change
        start = layout.holding(np.where(follows, in_force, measured))
        inside = np.clip(start, layout.low, layout.high)
        outside = self._position & (np.abs(inside - start) > self._change)
        if outside.any():
            at = outside.argmax()
            raise OtilError(
                f"{layout.action_names[at]} is at {start[at]:.4g}, outside `low` and `high`; "
                "move it inside first"
            )
        self._from = self._to = self.last = inside
        self.sent = None

    def aim(self, wish: Floats, readings: Floats) -> None:
        """Choose this step's command: the allowed one nearest to `wish`."""
        layout = self.layout
        if wish.shape != layout.low.shape or not np.isfinite(wish).all():
            raise OtilError(f"the command {wish.tolist()} is not {len(layout.low)} finite numbers")
        measured = layout.positions(readings, 0.0)
        wish = _clip(wish, measured - self._lead, measured + self._lead)
        wish = _clip(wish, layout.low, layout.high)
        self._from = self.last
        self._to = _clip(wish, self.last - self._change, self.last + self._change)

    def send(self, substep: int, now: float) -> list[tuple[Channel, Any]]:
        """The messages of one substep, counted from 0. The last carries the step's command."""
        self.sent = self.last = self._command(substep)
        return self._write(self.last, now, repeat=substep > 0)

    def _command(self, substep: int) -> Floats:
        if substep + 1 >= self.substeps:
            return self._to
        ramp = self._from + (self._to - self._from) * ((substep + 1) / self.substeps)
        return np.where(self._ramped, ramp, self._to)

    def stop(self, now: float) -> list[tuple[Channel, Any]]:
        """Zero speed, the last position sent, or the file's effort; nothing if nothing was sent."""
        if self.sent is None:
            return []
        self._from = self._to = self.sent = self.last = self.layout.holding(self.sent)
        return self.would_stop(now)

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
            values = command[channel.places - layout.sensed]
            channel.signal.write(message, values, 1 / layout.robot.rate)
            messages.append((channel, message))
        return messages


def _clip(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.minimum(np.maximum(values, low), high)


def _check_orientations(kind: MessageType, message: Any, name: str, path: str) -> None:
    if (
        name == QUATERNION
        and abs(math.hypot(message.x, message.y, message.z, message.w) - 1) > 0.01
    ):
        raise OtilError(f"{path[:-1]} must be a unit quaternion: give x, y, z, w under `fixed`")
    for field, (shape, detail) in kind.fields(name).items():
        if shape == Nodetype.NAME:
            _check_orientations(kind, getattr(message, field), detail, f"{path}{field}.")
