"""A lidar's scan. A beam with no return reads as far (REP 117)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.messages import MessageType
from otil_ros.robot.signals.array import Array
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.signals.fields import Fields
from otil_ros.robot.spec import StateSpec, TopicSpec

SECTORS = 24


def scan_signal(spec: TopicSpec, kind: MessageType) -> Signal:
    if not isinstance(spec, StateSpec):
        raise OtilError("a scan cannot be a command")
    return Beams(spec, kind) if spec.fields or spec.size else Sectors(spec, kind)


def distances(scan: Any, max_range: float | None) -> tuple[Floats, float]:
    """Each beam's distance, and the distance that stands for no return."""
    reach = float(scan.range_max) if scan.range_max > 0 else math.inf
    far = max_range or reach
    ranges = np.asarray(scan.ranges, np.float64)
    # Drivers write no return as +inf, NaN, zero, or something past range_max.
    hit = (ranges > 0) & (ranges >= scan.range_min) & (ranges <= reach)
    found = np.where(hit, np.minimum(ranges, far), far)
    found[ranges == -np.inf] = scan.range_min  # Too close to measure.
    return found, far


class Sectors(Signal):
    """The nearest return in each sector, by angle: the count of beams may vary with the spin."""

    spec: StateSpec

    def __init__(self, spec: StateSpec, kind: MessageType) -> None:
        super().__init__(spec, kind)
        count = spec.sectors or SECTORS
        self._first, last = spec.span or (-math.pi / count, math.tau - math.pi / count)
        self._width = (last - self._first) / count
        middles = np.degrees(self._first + self._width * (np.arange(count) + 0.5))
        self.coordinates = [
            Coordinate(spec.key, f"range@{round(at, 2) + 0:g}deg", Kind.RANGE, "m", field="ranges")
            for at in middles.tolist()
        ]
        self._all = np.arange(count)

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        ranges, far = distances(message, self.spec.max_range)
        angles = message.angle_min + message.angle_increment * np.arange(len(ranges))
        if not len(ranges) or not np.isfinite(angles).all():
            raise OtilError("the scan has no beams at known angles")
        # The margin puts a beam on a border in the same sector, whatever float32 makes of it.
        sectors = ((angles - self._first + 1e-5) % math.tau // self._width).astype(np.intp)
        inside = sectors < len(self._all)
        if not inside.any():
            raise OtilError(f"it spans {angles[0]:.3g} to {angles[-1]:.3g}, all outside `span`")
        nearest = np.full(len(self._all), far)
        np.minimum.at(nearest, sectors[inside], ranges[inside])
        return self._all, nearest

    def write(self, message: Any, values: Floats, period: float) -> None:
        raise OtilError("a scan cannot be a command")


class Beams(Signal):
    """Beams by their index, under `fields` or `size`."""

    spec: StateSpec

    def __init__(self, spec: StateSpec, kind: MessageType) -> None:
        super().__init__(spec, kind)
        self._picked = (Array if spec.size else Fields)(spec, kind)
        self.coordinates = self._picked.coordinates

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        ranges = distances(message, self.spec.max_range)[0]
        return self._picked.read(replace(message, ranges=ranges))

    def write(self, message: Any, values: Floats, period: float) -> None:
        raise OtilError("a scan cannot be a command")
