"""An image topic, as a fixed count of numbers: where a few objects are in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.messages import MessageType
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.spec import StateSpec, TopicSpec

IMAGE, COMPRESSED = IMAGE_TYPES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
KEYPOINTS = 3
"""For each camera. Those that the demos give no object for stay at zero."""
PARTS = "x", "y", "size"
"""From the centre of the image, right and down; and the root of the area, or 0 while hidden.
All are in image widths."""
WIDTH = KEYPOINTS * len(PARTS)


@dataclass(frozen=True)
class Keypoints:
    """Stands in for an image that was encoded elsewhere, or could not be."""

    values: Floats
    fault: str = ""


class Reader(Protocol):
    def reader(self, key: str) -> Callable[[Any], Floats]:
        """A function from the successive messages of a topic to their numbers."""


class EncodedSpec(StateSpec):
    """An image entry together with what encodes it, which is no part of the robot file."""

    encoder: Any


class Camera(Signal):
    """With no encoder it sees nothing, which is enough to record or to check a topic."""

    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        super().__init__(spec, kind)
        if not isinstance(spec, StateSpec):
            raise OtilError("an image cannot be a command")
        for key in ("joints", "fields", "size", "angles", "relative_to"):
            if getattr(spec, key):
                raise OtilError(f"an image takes no `{key}`")
        self.coordinates = [
            Coordinate(spec.key, f"keypoint{at}.{part}", Kind.KEYPOINT, "image widths", field=part)
            for at in range(KEYPOINTS)
            for part in PARTS
        ]
        self.latest: Any = None
        """The newest image message that was read."""
        self._all = np.arange(WIDTH)
        self.use(spec.encoder if isinstance(spec, EncodedSpec) else None)

    def use(self, encoder: Reader | None) -> None:
        self.encoder = encoder
        self._read = encoder.reader(self.spec.key) if encoder else None

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        if isinstance(message, Keypoints):
            if message.fault:
                raise OtilError(message.fault)
            return self._all, message.values
        if not len(message.data):
            raise OtilError("the image is empty")
        self.latest = message
        return self._all, self._read(message) if self._read else np.zeros(WIDTH)

    def write(self, message: Any, values: Floats, period: float) -> None:
        raise OtilError("an image cannot be a command")
