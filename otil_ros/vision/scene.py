"""What a camera's picture was like throughout the demos, to notice when it no longer is."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.vision.frames import Frame, shrunk

WIDTH = 160
EDGE = 4.0  # The least slope of an edge, in levels for each pixel.
FEWEST_EDGES = 25  # Pixels. With fewer, nothing can be said of where the camera is.
# Shares of what the demos had, under which a frame is:
BLACK, BLANK, HIDDEN, MOVED = 0.25, 0.3, 0.2, 0.7


def _slopes(frame: Frame) -> tuple[Floats, Floats]:
    """A small picture, and its gradients: pixels, then three channels across and three down."""
    small = cv2.GaussianBlur(shrunk(frame, WIDTH), (0, 0), 0.8)
    parts = [cv2.Sobel(small, cv2.CV_16S, *order).reshape(-1, 3) for order in ((1, 0), (0, 1))]
    return np.asarray(small), np.hstack(parts)


def _light(small: Floats) -> tuple[float, float]:
    mean, deviation = cv2.meanStdDev(small)
    return float(mean.max()), float(deviation.max())


def _agrees(slopes: Floats, usual: Floats) -> Floats:
    """Whether each gradient points as the usual one does, and is about as steep."""
    along, square = (slopes * usual).sum(axis=-1), np.square(usual).sum(axis=-1)
    own = np.square(slopes, dtype=np.float64).sum(axis=-1)
    return np.asarray((along > 0.4 * square) & (along**2 > 0.75 * square * own))


@dataclass(frozen=True)
class Scene:
    edges: Indices
    """The pixels that lay on an edge in nearly every frame: the room's, or a gripper's."""
    slopes: Floats
    least: Floats
    """The brightness, the contrast and the share of those edges, of the demos' poorer frames."""

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Scene":
        smalls, slopes = zip(*map(_slopes, frames), strict=True)
        stack = np.array(slopes)
        usual = np.median(stack, axis=0)
        edges = np.flatnonzero(np.abs(usual).max(axis=1) > 8 * EDGE)
        agrees = _agrees(stack[:, edges], usual[edges])
        is_kept = agrees.mean(axis=0) > 0.7
        is_kept &= is_kept.sum() >= FEWEST_EDGES
        is_kept &= np.quantile(agrees[:, is_kept].sum(axis=1), 0.05) > is_kept.sum() / 2
        shares = agrees[:, is_kept].sum(axis=1) / max(int(is_kept.sum()), 1)
        figures = np.column_stack([list(map(_light, smalls)), shares])
        return cls(edges[is_kept], usual[edges[is_kept]], np.quantile(figures, 0.05, axis=0))

    def match(self, frame: Frame) -> float:
        """How well a frame fits, where 1 is as the demos did. A black or covered one raises."""
        small, slopes = _slopes(frame)
        brightness, contrast = _light(small)
        if brightness < BLACK * self.least[0]:
            raise OtilError("the image is black, or far darker than in the demos")
        share = _agrees(slopes[self.edges], self.slopes).mean() if len(self.edges) else 1
        match = float(share / (self.least[2] or 1))
        if contrast < BLANK * self.least[1]:
            raise OtilError("the image is blank, so the camera seems to be covered")
        if match < HIDDEN:
            raise OtilError("the camera is covered, or has been moved since the demos")
        return match
