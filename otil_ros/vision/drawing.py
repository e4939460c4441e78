"""Draws what the policy sees on the frames."""

import cv2
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.robot.signals.camera import PARTS
from otil_ros.vision.detector import to_pixels
from otil_ros.vision.encoder import Encoder
from otil_ros.vision.frames import Frame

COLUMNS, ROWS = 4, 3
_INKS = (255, 0, 255), (0, 255, 255), (255, 255, 0)


def draw(frame: Frame, numbers: Floats) -> Frame:
    """A copy of the frame, with a numbered ring around each keypoint that is seen."""
    picture = frame.copy()
    for at, (x, y, size) in enumerate(np.reshape(numbers, (-1, len(PARTS)))):
        if size > 0:
            column, row = (round(each) for each in to_pixels(x, y, frame.shape))
            radius = round(0.8 * size * frame.shape[1]) + 3
            cv2.circle(picture, (column, row), radius, (0, 0, 0), 3, cv2.LINE_AA)
            cv2.circle(picture, (column, row), radius, _INKS[at], 1, cv2.LINE_AA)
            cv2.drawMarker(picture, (column, row), _INKS[at], cv2.MARKER_CROSS, 5)
            _write(picture, str(at), (column + radius + 3, row + 4), _INKS[at])
    return picture


def contact_sheet(encoder: Encoder) -> dict[str, Frame]:
    """For each camera, frames from the demos with their keypoints.

    The first is the frame that `look_at` refers to; the rest run from start to end of the task.
    """
    sheets = {}
    for key, view in encoder.views.items():
        record, frames = view.record, view.record.frames
        rows = record.rows[record.shown]
        demos = encoder.demos[rows]
        steps = rows - np.searchsorted(encoder.demos, demos)
        order = np.argsort(steps / np.bincount(encoder.demos)[demos], kind="stable")
        tiles = []
        for at in order[np.linspace(0, len(order) - 1, COLUMNS * ROWS).astype(int)]:
            tile = draw(frames[at], record.keypoints[record.shown[at]])
            _write(tile, f"demo {demos[at] + 1}, step {steps[at]}", (6, 16), (255, 255, 255))
            tiles.append(np.pad(tile, ((1, 1), (1, 1), (0, 0)), constant_values=255))
        sheets[key] = np.vstack([np.hstack(list(row)) for row in np.split(np.array(tiles), ROWS)])
    return sheets


def _write(picture: Frame, text: str, place: tuple[int, int], ink: tuple[int, int, int]) -> None:
    font, (left, bottom) = cv2.FONT_HERSHEY_SIMPLEX, place
    (width, height), below = cv2.getTextSize(text, font, 0.4, 1)
    cv2.rectangle(
        picture, (left - 2, bottom - height), (left + width, bottom + below), (0,) * 3, -1
    )
    cv2.putText(picture, text, place, font, 0.4, ink, 1, cv2.LINE_AA)
