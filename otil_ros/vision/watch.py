"""Judges a live camera, with no ROS: it may be black, covered, frozen, late or moved."""

import math
import zlib
from collections import deque
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.signals.camera import PARTS, WIDTH, Keypoints
from otil_ros.vision.encoder import Track, View
from otil_ros.vision.scene import MOVED

LATE = 0.35  # Seconds from a frame's stamp to its numbers, unless `max_age` is given.
OTHER_CLOCK = 60.0  # A stamp that is this far off is by another clock, and only its drift counts.
FROZEN = 0.2


class Sighting(NamedTuple):
    """All that is made of one frame, in plain numbers."""

    stamp: float = 0.0
    located: list[float] = []
    match: float = 0.0
    digest: int = 0
    fault: str = ""


def sighting(view: View, message: Any) -> Sighting:
    """The slow part, which has no state and so can run in another process."""
    stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
    try:
        frame = view.frame(message)
        match, digest = view.scene.match(frame), zlib.crc32(frame.tobytes())
        return Sighting(stamp, view.locate(frame).ravel().tolist(), match, digest)
    except OtilError as error:
        return Sighting(stamp, fault=str(error))


class CameraWatch:
    def __init__(self, view: View, max_age: float | None = None) -> None:
        self._view, self._late = view, max_age or LATE
        self._offset = math.inf
        self._still: tuple[int, float, Floats] | None = None
        self._matches: deque[float] = deque(maxlen=5)
        self.restart()

    def restart(self) -> None:
        """Begin an episode: forget where hidden objects were."""
        self._track = Track(self._view)

    @property
    def is_moved(self) -> bool:
        return bool(self._matches) and median(self._matches) < MOVED

    @property
    def is_doubtful(self) -> bool:
        """Whether it looks moved, or nearly so."""
        return min(self._matches, default=1) < (1 + MOVED) / 2

    def hear(self, seen: Sighting, now: float, pose: Floats) -> Keypoints:
        """`pose` is the rest of the state, which shows whether the picture ought to change."""
        if fault := seen.fault or self._frozen(seen, now, pose) or self._lateness(seen, now):
            self._matches.clear()
            return Keypoints(np.zeros(WIDTH), fault)
        self._matches.append(seen.match)
        return Keypoints(self._track.add(np.reshape(seen.located, (-1, len(PARTS)))))

    def _frozen(self, seen: Sighting, now: float, pose: Floats) -> str:
        if not self._still or self._still[0] != seen.digest or now < self._still[1]:
            self._still = seen.digest, now, pose.copy()
        _, since, then = self._still
        moved = np.nanmax(np.abs(pose - then), initial=0)
        is_frozen = now - since > FROZEN and moved >= self._view.slack
        return "the camera is frozen: it repeats one picture" * bool(is_frozen)

    def _lateness(self, seen: Sighting, now: float) -> str:
        if not seen.stamp:
            return ""
        self._offset = min(self._offset, age := now - seen.stamp)
        if not 0 <= self._offset < OTHER_CLOCK:
            age -= self._offset
        return f"the frames are over {self._late:g} s late by their stamps" * (age > self._late)
