"""Places a camera, and finds its delay, by laying the model over the robot in the demos."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import mujoco
import numpy as np
from scipy.optimize import least_squares

from otil_ros.arrays import Floats, Mask
from otil_ros.sim.parts import robot_geoms
from otil_ros.sim.projection import Pinhole
from otil_ros.vision.colours import NONE, classes, codes, is_shade, palette
from otil_ros.vision.detector import from_pixels, to_pixels
from otil_ros.vision.encoder import View
from otil_ros.vision.frames import Frame

Pose = Callable[[int, float], mujoco.MjData]
"""Poses the model as it was some seconds before a row of the encoder's states."""

# For each round: the columns of rays, and how many pixels away an edge is looked for.
ROUNDS = (64, 20), (64, 16), (64, 14), (96, 10), (96, 7), (160, 5), (160, 3)
REACH = 0.22  # In image widths: how far the robot can be from where the model has it.
EXPECTED = np.array([0.03, 0.03, 0.03, 0.1, 0.1, 0.1, 0.03, 0.1])
"""Of a camera's *change*: its shift (m), its turn (rad), the log of its zoom, and its delay (s)."""
SWELL = 0.7  # Pixels by which blur or a rough model is expected to move every edge outwards.
WORTH = 150  # The outline counts as this many points that are each a pixel off.
MOMENT = 0.05
_OBJECT = NONE - 1
LEAST_FIT = 0.4  # The share of the outline that must lie on an edge.


class Evidence(NamedTuple):
    """What the outline says: `root @ (any change - change)` are its residuals."""

    change: Floats
    root: Floats


@dataclass(frozen=True)
class _Outline:
    """The model's robot as the camera would see it in one frame."""

    inside: Mask
    points: Floats
    speeds: Floats
    normals: Floats


def place_by_outline(
    model: mujoco.MjModel, pose: Pose, camera: Pinhole, view: View, guess: Floats | None = None
) -> Evidence | None:
    """None if too little of the robot can be made out. With no `guess`, it is found by moving."""
    frames, rows = view.record.frames, view.record.rows[view.record.shown].tolist()
    colours = classes(palette(frames))
    for detector in view.detectors:
        colours[detector.table] = _OBJECT
    labels = np.array([colours.take(codes(frame)) for frame in frames])
    is_robot, change = robot_geoms(model), np.zeros(9)

    def outlines(columns: int) -> list[_Outline]:
        seen = camera.moved(change)
        return [_outline(model, pose, row, change[7], seen, is_robot, columns) for row in rows]

    if guess is None:
        right, down = _shift([each.inside for each in outlines(64)], _moving(frames, view))
        change[3:5] = np.arctan(down / camera.focal), -np.arctan(right / camera.focal)
    else:
        change[:8] = guess
    centre, expected = (
        np.append(np.zeros(8) if guess is None else guess, 0),
        np.append(EXPECTED, SWELL),
    )
    for columns, reach in ROUNDS:
        found, delay = outlines(columns), change[7]
        odds = _odds(labels, [each.inside for each in found])
        pictures = [(cv2.medianBlur(odds.take(each), 3), each == _OBJECT) for each in labels]
        for _ in range(2):
            seen = camera.moved(change)
            matches = [
                _match(o, *pair, seen, reach) for o, pair in zip(found, pictures, strict=True)
            ]
            points, speeds, normals, targets = map(np.vstack, zip(*matches, strict=True))
            if len(points) < 50:
                return None
            # A point of the outline lies nearly half a ray inside the edge, on average.
            targets -= normals * 0.45 / columns
            misses = partial(
                _misses, camera, points + speeds * delay, speeds, normals * view.shape[1], targets
            )
            change, slopes = _solve(misses, change, reach / 2, centre, expected)
            change[7] = np.clip(change[7], 0, 0.5)
    count = sum(len(each.points) for each in found)
    if np.count_nonzero(np.abs(misses(change)) < 2) < LEAST_FIT * count:
        return None
    # With the swell first, the rest of the triangular factor is free of it.
    root = np.linalg.qr(np.roll(np.vstack([slopes, np.eye(9)[8] / SWELL]), 1, axis=1), mode="r")
    return Evidence(change[:8], root[1:, 1:])


def _misses(
    camera: Pinhole,
    points: Floats,
    speeds: Floats,
    normals: Floats,
    targets: Floats,
    change: Floats,
) -> Floats:
    placed = camera.moved(change).project(points - speeds * change[7])[:, :2]
    return np.asarray(((placed - targets) * normals).sum(axis=1) + change[8])


def _solve(
    misses: Callable[[Floats], Floats],
    start: Floats,
    scale: float,
    centre: Floats,
    expected: Floats,
) -> tuple[Floats, Floats]:
    """The best change, and the slopes of the outline's own residuals there."""

    def residuals(trial: Floats) -> Floats:
        own = damped(misses(trial), scale)
        return np.append(own * np.sqrt(WORTH / len(own)), (trial - centre) / expected)

    solved = least_squares(residuals, start, x_scale=expected, max_nfev=5)
    return solved.x, solved.jac[: -len(start)]


def damped(misses: Floats, scale: float) -> Floats:
    """Cauchy's loss, as residuals."""
    return np.asarray(np.sign(misses) * scale * np.sqrt(np.log1p((misses / scale) ** 2)))


def _moving(frames: list[Frame], view: View) -> Floats:
    """What differs from the usual picture, and is no shadow and no object."""
    stack = np.array(frames)[:, ::2, ::2]
    ratios = (stack + np.float32(20)) / (np.median(stack, axis=0).astype(np.float32) + 20)
    is_moving = ~is_shade(ratios)
    for detector in view.detectors:
        is_moving &= ~np.array([detector.table.take(codes(each)) for each in stack])
    return is_moving.astype(np.float64)


def _shift(insides: list[Mask], moving: Floats) -> Floats:
    """How far the robot is from the model's outline, right and down, in image widths."""
    rows, columns = insides[0].shape
    seen = np.array(
        [cv2.resize(each, (columns, rows), None, 0, 0, cv2.INTER_AREA) for each in moving]
    )
    spectra = [
        np.fft.rfft2(a - a.mean(axis=0), (2 * rows, 2 * columns))
        for a in (seen, np.array(insides, float))
    ]
    fits = np.fft.fftshift(np.fft.irfft2((spectra[0] * spectra[1].conj()).sum(axis=0)))
    shifts = (
        np.stack(np.meshgrid(np.arange(-columns, columns), np.arange(-rows, rows)), -1) / columns
    )
    nearness = np.exp(-np.square(shifts / REACH).sum(axis=-1) / 2)
    return np.asarray(shifts.reshape(-1, 2)[((fits + 1e-6) * nearness).argmax()])


def _outline(
    model: mujoco.MjModel,
    pose: Pose,
    row: int,
    delay: float,
    camera: Pinhole,
    is_robot: Mask,
    columns: int,
) -> _Outline:
    shape = round(columns * camera.height), columns
    down, across = np.indices(shape)
    places = np.stack(from_pixels(across, down, shape), axis=-1).reshape(-1, 2)
    data = pose(row, delay)
    geoms, points = camera.cast(model, data, places)
    inside = is_robot[geoms].reshape(shape)
    pixels = inside.astype(np.uint8)
    is_edge = inside & (cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) == 0)
    soft = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.8)
    normals = -np.stack(np.gradient(soft)[::-1], axis=-1)
    lengths = np.linalg.norm(normals, axis=-1, keepdims=True)
    is_edge &= lengths[..., 0] > 0.15
    geoms, points = geoms[is_edge.ravel()], points[is_edge.ravel()]
    own = np.einsum(
        "ni,nij->nj", points - data.geom_xpos[geoms], data.geom_xmat[geoms].reshape(-1, 3, 3)
    )

    def before(seconds: float) -> Floats:
        then = pose(row, seconds)
        turned = np.einsum("nij,nj->ni", then.geom_xmat[geoms].reshape(-1, 3, 3), own)
        return camera.on_mount(then, then.geom_xpos[geoms] + turned)

    speeds = (before(delay - MOMENT) - before(delay + MOMENT)) / (2 * MOMENT)
    return _Outline(inside, before(delay), speeds, normals[is_edge] / lengths[is_edge])


def _odds(labels: np.ndarray, insides: list[Mask]) -> np.ndarray:
    """For each colour, near 1 if it is the robot's, and near 0 if it is the scene's."""
    counts = np.ones((2, NONE + 1))
    for each, inside in zip(labels, insides, strict=True):
        small = cv2.resize(each, inside.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        counts += [np.bincount(small[part], minlength=NONE + 1) for part in (inside, ~inside)]
    counts[0, _OBJECT] = 0
    counts[1] *= np.sqrt(counts[0].sum() / counts[1].sum())
    return np.asarray(np.clip(3 * counts[0] / counts.sum(axis=0) - 1, 0, 1), np.float32)


def _match(
    outline: _Outline, robot: np.ndarray, is_object: Mask, camera: Pinhole, reach: int
) -> list[Floats]:
    """The points for which the robot ends somewhere along their normals, and where."""
    normals, places = outline.normals, camera.project(outline.points)[:, :2]
    if not len(places):
        return [outline.points, outline.speeds, normals, places]
    steps = np.arange(-reach - 2, reach + 3)
    lines = places[:, None] + steps[:, None] * normals[:, None] / robot.shape[1]
    xs, ys = np.moveaxis(lines, -1, 0).astype(np.float32)
    columns, rows = to_pixels(xs, ys, robot.shape)
    values = cv2.remap(robot, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    drops = np.maximum(values[:, :-4] + values[:, 1:-3] - values[:, 3:-1] - values[:, 4:], 0) / 2
    steps = steps[2:-2]
    best = (drops * (1 - 0.3 * np.abs(steps) / reach)).argmax(axis=1)
    weights = drops * (np.abs(steps - steps[best, None]) <= 2) + 1e-9
    offsets = weights @ steps / weights.sum(axis=1) / robot.shape[1]
    # An object may hide the true edge.
    objects = cv2.remap(is_object.view(np.uint8), columns, rows, cv2.INTER_NEAREST)[:, 2:-2]
    is_hidden = ((objects > 0) & (np.abs(steps - steps[best, None]) <= 3)).any(axis=1)
    is_found = (drops.max(axis=1) > 0.5) & ~is_hidden
    targets = places + offsets[:, None] * normals
    return [each[is_found] for each in (outline.points, outline.speeds, normals, targets)]
