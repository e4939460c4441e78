"""Finds one object in a frame: colour proposes blobs, and a backbone tells look-alikes apart."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.vision.backbone import SIDE, Backbone
from otil_ros.vision.colours import Codes
from otil_ros.vision.frames import Frame

MAX_BLOBS = 4
SPECK = 0.012  # In image widths: anything smaller is noise.
GAP = 0.9  # Parts are one object if their centres are within this many times their summed sizes.


class Blob(NamedTuple):
    """In image widths, from the centre of the image."""

    x: float
    y: float
    size: float

    def distance(self, other: "Blob") -> float:
        return float(np.hypot(self.x - other.x, self.y - other.y))


def to_pixels(x: Any, y: Any, shape: tuple[int, ...]) -> tuple[Any, Any]:
    """The column and the row of a keypoint, in an image of this shape."""
    return (x + 0.5) * shape[1] - 0.5, y * shape[1] + (shape[0] - 1) / 2


def from_pixels(column: Any, row: Any, shape: tuple[int, ...]) -> tuple[Any, Any]:
    return (column + 0.5) / shape[1] - 0.5, (row - (shape[0] - 1) / 2) / shape[1]


def blobs(mask: Mask, least: float = SPECK) -> list[Blob]:
    """The largest first. The parts of an object that something cuts across are joined."""
    left, top, width, height = cv2.boundingRect(pixels := mask.view(np.uint8))
    if not width:
        return []
    box = pixels[top : top + height, left : left + width]
    _, _, stats, centres = cv2.connectedComponentsWithStats(box)
    sizes = np.sqrt(stats[1:, cv2.CC_STAT_AREA]) / mask.shape[1]
    xs, ys = from_pixels(centres[1:, 0] + left, centres[1:, 1] + top, mask.shape)
    found: list[Blob] = []
    for at in np.argsort(-sizes, kind="stable")[: 4 * MAX_BLOBS]:
        if (part := Blob(xs[at], ys[at], sizes[at])).size < SPECK / 2:
            break
        near = [n for n, b in enumerate(found) if b.distance(part) < GAP * (b.size + part.size)]
        if near:
            whole = found[near[0]]
            area, share = whole.size**2 + part.size**2, 1 / (1 + (whole.size / part.size) ** 2)
            x, y = whole.x + share * (part.x - whole.x), whole.y + share * (part.y - whole.y)
            found[near[0]] = Blob(x, y, area**0.5)
        else:
            found.append(part)
    return sorted((b for b in found if b.size >= least), key=lambda b: -b.size)[:MAX_BLOBS]


def describe(backbone: Backbone, frame: Frame, blob: Blob) -> Floats:
    """What a blob looks like, whatever its place; then its size, and 1."""
    column, row = to_pixels(blob.x, blob.y, frame.shape)
    side = max(round(1.8 * blob.size * frame.shape[1]), 4)
    crop = cv2.getRectSubPix(frame, (side, side), (float(column), float(row)))
    features = backbone(np.asarray(cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)))
    return np.append(features, [0.2 * np.log(blob.size / 0.05), 1])


@dataclass(frozen=True)
class Detector:
    table: Mask
    """The codes of the object's colours."""
    allowed: Mask
    """False where the scene itself has those colours."""
    least: float
    """The size under which it counts as hidden."""
    usual: Floats
    """Where it is taken to be until it is first seen."""
    identity: Floats
    """Weighs `describe`, to give above 0 for the object. Empty if it has no look-alike."""

    def find(self, frame: Frame, coded: Codes, backbone: Backbone | None) -> Blob | None:
        found = blobs(self.table.take(coded) & self.allowed, self.least)
        if not (found and backbone and len(self.identity)):
            return found[0] if found else None
        score, best = max((describe(backbone, frame, b) @ self.identity, b) for b in found)
        return best if score > 0 else None
