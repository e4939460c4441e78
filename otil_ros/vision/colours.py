"""The distinct colours of a scene, told apart more by hue than by light."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from otil_ros.arrays import Floats, Mask
from otil_ros.vision.frames import Frame

Codes = NDArray[np.uint16]
"""A frame with five bits to each of red, green and blue, so that a table can classify it."""

CODES = 2**15
NONE = 255
"""The class of a code that is like no colour of the palette."""
MAX_COLOURS = 48
RADIUS = 0.16  # In the units of `appearance`: colours this close are one,
REACH = 0.33  # and a colour this far from the nearest is none.
DARK = 0.15  # Added to each channel, since noise makes up the hue of a dark pixel.
FLAT = 28  # The most that a channel varies around a pixel that is not on an edge.
FEWEST_PIXELS = 2  # In the mean frame.


def codes(frame: Frame) -> Codes:
    red, green, blue = (np.asarray(channel, np.uint16) for channel in cv2.split(frame >> 3))
    return np.asarray(red << 10 | green << 5 | blue, np.uint16)


def appearance(rgb: Floats) -> Floats:
    """Each channel as a share of the brightest, and brightness, which counts for greys alone."""
    brightest = rgb.max(axis=-1, keepdims=True) + DARK
    hue = (rgb + DARK) / brightest
    light = 0.35 * np.log(brightest / 0.6) * hue.min(axis=-1, keepdims=True)
    return np.concatenate([hue, light], axis=-1)


@cache
def _appearances() -> Floats:
    return appearance((np.indices((32, 32, 32)).reshape(3, -1).T + 0.5) / 32)


def palette(frames: Sequence[Frame]) -> Floats:
    """The modes of the frames' colours, commonest first. Edges blend colours, and are left out."""
    counts = np.zeros(CODES)
    for frame in frames:
        spread = cv2.morphologyEx(frame, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        is_flat = cv2.inRange(spread, np.zeros(3), np.full(3, FLAT, float)) > 0
        counts += np.bincount(codes(frame)[is_flat], minlength=CODES)
    points, left = _appearances()[counts > 0], counts[counts > 0]
    modes: list[Floats] = []
    while left.any() and len(modes) < MAX_COLOURS:
        mode = points[seed := left.argmax()]
        for _ in range(3):
            is_near = np.linalg.norm(points - mode, axis=1) < RADIUS
            is_near[seed] = True
            mode = np.average(points[is_near], axis=0, weights=left[is_near])
        if left[is_near].sum() >= FEWEST_PIXELS * len(frames):
            modes.append(mode)
        left[is_near] = 0
    return np.array(modes).reshape(-1, 4)


def classes(colours: Floats) -> NDArray[np.uint8]:
    """For each code, the nearest colour of a palette, or `NONE`."""
    table, nearest = np.full(CODES, NONE, np.uint8), np.full(CODES, REACH**2)
    for at, colour in enumerate(colours):
        distance = np.square(_appearances() - colour).sum(axis=1)
        table[distance < nearest] = at
        nearest = np.minimum(nearest, distance)
    return table


def mean_colour(table: Mask) -> Floats:
    """The appearance in the middle of some codes."""
    return np.asarray(_appearances()[table].mean(axis=0))


def is_shade(ratios: Floats) -> Mask:
    """Whether RGB, as a share of the usual, is only what more or less shadow would give."""
    least, most = ratios.min(axis=-1), ratios.max(axis=-1)
    return np.asarray((most < 1.25 * least) & (least > 0.35) & (most < 1.25))
