"""The limits on each coordinate of a command."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import ActionSpec

LEAD_STEPS = 4  # Without `max_lead`, a target leads by at most this many steps at `max_speed`.
# Without `max_acceleration`, full speed is reached from rest in these seconds.
POSITION_RISE, VELOCITY_RISE = 0.1, 0.25


@dataclass(frozen=True)
class Limits:
    """In the command's units and seconds. What is not limited is infinite."""

    low: Floats
    high: Floats
    speed: Floats
    """How fast a position target may move."""
    acceleration: Floats
    """Of a position target, or of what a velocity drives."""
    lead: Floats
    """How far a position target may be from the measured position."""
    vector_speed: Floats
    """How fast the point, turn or velocity that a coordinate is an axis of may be."""

    @classmethod
    def of(cls, layout: Layout) -> "Limits":
        """The robot file's limits, with the defaults for those that it leaves out."""
        speed = layout.per_action("max_speed", np.inf)
        fastest = np.maximum(np.abs(layout.low), np.abs(layout.high))
        usual = np.where(layout.modes == "velocity", fastest / VELOCITY_RISE, speed / POSITION_RISE)
        acceleration = layout.per_action("max_acceleration", np.nan)
        lead = layout.per_action("max_lead", np.nan)
        return cls(
            layout.low,
            layout.high,
            speed,
            np.where(np.isnan(acceleration), usual, acceleration),
            np.where(np.isnan(lead), LEAD_STEPS * speed / layout.robot.rate, lead),
            np.where(layout.is_position, speed, layout.vector_speeds),
        )

    @classmethod
    def of_both(cls, layout: Layout, trained: dict[str, Any]) -> "Limits":
        """The tighter of the robot file's limits and those of `trained`, a dump of another."""
        try:
            action = [ActionSpec.model_validate(entry) for entry in trained["action"]]
        except (KeyError, TypeError, ValidationError) as error:
            raise OtilError("the limits that the policy was trained with cannot be read") from error
        other = Layout(layout.robot.model_copy(update={"action": action}))
        if other.signature["action"] != layout.signature["action"]:
            raise OtilError("the policy was trained for another robot: its commands differ")
        ours, theirs = cls.of(layout), cls.of(other)
        both = cls(
            np.maximum(ours.low, theirs.low),
            np.minimum(ours.high, theirs.high),
            np.minimum(ours.speed, theirs.speed),
            np.minimum(ours.acceleration, theirs.acceleration),
            np.minimum(ours.lead, theirs.lead),
            np.minimum(ours.vector_speed, theirs.vector_speed),
        )
        if (apart := both.low > both.high).any():
            at = apart.argmax()
            raise OtilError(
                f"the policy was trained with {layout.action_names[at]} from {theirs.low[at]:g} "
                f"to {theirs.high[at]:g}, all outside this file's `low` and `high`"
            )
        return both
