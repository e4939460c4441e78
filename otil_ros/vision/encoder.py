"""What turns a robot's images into keypoints. It is fitted to the demos and kept with the run."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import DamagedError, OtilError
from otil_ros.packing import pack, unpack
from otil_ros.robot.signals.camera import KEYPOINTS, PARTS
from otil_ros.vision.backbone import Backbone
from otil_ros.vision.colours import codes
from otil_ros.vision.detector import Detector
from otil_ros.vision.frames import Frame, decode, from_jpeg, shrunk
from otil_ros.vision.scene import Scene


@dataclass(frozen=True)
class Record:
    """A little of what a camera saw in the demos: to draw, and to place it in a model."""

    rows: Indices
    """The rows of `Encoder.states` at which it was sampled."""
    keypoints: Floats
    """At those rows: each object's x, y and size, which is 0 where it was hidden."""
    shown: Indices
    """The samples whose frames are kept."""
    jpegs: np.ndarray
    ends: Indices

    @property
    def frames(self) -> list[Frame]:
        return [from_jpeg(data) for data in np.split(self.jpegs, self.ends[:-1])]


@dataclass(frozen=True)
class View:
    """The encoder of one camera."""

    column: int
    """Where its numbers begin in the state."""
    shape: tuple[int, int]
    """The rows and columns to which a frame is shrunk."""
    slack: float
    """How far the robot can move with no pixel changing. 0 for a camera that has noise."""
    detectors: list[Detector]
    scene: Scene
    record: Record
    backbone: Backbone | None = None

    def frame(self, message: Any) -> Frame:
        whole = decode(message)
        if (frame := shrunk(whole, self.shape[1])).shape[:2] != self.shape:
            raise OtilError(
                f"its {whole.shape[1]} x {whole.shape[0]} pixels are in other proportions than "
                f"the demos' {self.shape[1]} x {self.shape[0]}"
            )
        return frame

    def locate(self, frame: Frame) -> Floats:
        """A row for each object, of zeros if it is hidden."""
        coded = codes(frame)
        found = [each.find(frame, coded, self.backbone) or (0, 0, 0) for each in self.detectors]
        return np.array(found, np.float64).reshape(-1, len(PARTS))

    def reader(self, is_checked: bool = False) -> Callable[[Any], Floats]:
        """Reads one episode's images. If `is_checked`, a black or covered one raises."""
        track = Track(self)

        def read(message: Any) -> Floats:
            frame = self.frame(message)
            if is_checked:
                self.scene.match(frame)
            return track.add(self.locate(frame))

        return read


class Track:
    """A camera's numbers through an episode. A hidden object stays where it was last seen."""

    def __init__(self, view: View) -> None:
        self._held = np.zeros((KEYPOINTS, len(PARTS)))
        for row, detector in zip(self._held, view.detectors, strict=False):
            row[:2] = detector.usual

    def add(self, located: Floats) -> Floats:
        held = self._held[: len(located)]
        held[:, 2] = 0
        np.copyto(held, located, where=located[:, 2:] > 0)
        return self._held.flatten()


@dataclass(frozen=True, eq=False)
class Encoder:
    views: dict[str, View]
    """By topic, in the order of the state."""
    states: Floats
    """Of the demos that it was fitted to, with zeros for the cameras."""
    demos: Indices
    """The demo that each of those states is from."""
    notes: list[str] = field(default_factory=list)

    def reader(self, key: str) -> Callable[[Any], Floats]:
        if key not in self.views:
            raise OtilError(f"the encoder was fitted to {', '.join(self.views)}, not to this topic")
        return self.views[key].reader(is_checked=True)

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder.from_bytes, (self.to_bytes(),)

    def to_bytes(self) -> bytes:
        return self._bytes

    @cached_property
    def _bytes(self) -> bytes:
        arrays: dict[str, np.ndarray] = {"states": self.states, "demos": self.demos}
        views = []
        for at, (key, view) in enumerate(self.views.items()):
            parts: dict[object, Any] = {"scene": view.scene, "record": view.record}
            parts.update(enumerate(view.detectors))
            for name, part in parts.items():
                arrays |= {f"{at}.{name}.{f.name}": getattr(part, f.name) for f in fields(part)}
            if view.backbone:
                arrays[f"{at}.backbone"] = np.frombuffer(view.backbone.model, np.uint8)
            views.append([key, view.column, view.shape, view.slack, len(view.detectors)])
        return pack({"views": views, "notes": self.notes}, arrays)

    @staticmethod
    @lru_cache(maxsize=4)
    def from_bytes(data: bytes) -> "Encoder":
        about, arrays = unpack(data, "the encoder")

        def part(kind: Any, name: str) -> Any:
            return kind(*(arrays[f"{name}.{each.name}"][()] for each in fields(kind)))

        try:
            views = {}
            for at, (key, column, (rows, columns), slack, count) in enumerate(about["views"]):
                model = arrays.get(f"{at}.backbone")
                views[key] = View(
                    column,
                    (rows, columns),
                    slack,
                    [part(Detector, f"{at}.{each}") for each in range(count)],
                    part(Scene, f"{at}.scene"),
                    part(Record, f"{at}.record"),
                    None if model is None else Backbone(model.tobytes()),
                )
            return Encoder(views, arrays["states"], arrays["demos"], about["notes"])
        except (KeyError, TypeError, ValueError) as error:
            raise DamagedError("the encoder", error) from error
