"""The reasons for which a topic gives no state."""

from enum import Enum
from typing import NamedTuple


class Cause(Enum):
    """Each value says what to do about it."""

    CLOCK = "start the simulator, or leave out --sim-time"
    NO_PUBLISHER = "start the driver, or fix `topic` or --namespace"
    TYPE = "fix `type`, and `fields` with it"
    MISSING = "fix the name under `joints`; or, if the topic is silent, its driver"
    CONFLICT = "stop one of them, or remap its topic"
    UNUSABLE = "leave that out of `joints` or `fields`, or fix the driver"
    STALE = "if the topic is slow by design, set its `max_age`"
    FRAME = "start what publishes the frame, or fix `frame` and `reference`"
    OTHER = "check the driver"


class Finding(NamedTuple):
    cause: Cause
    text: str
