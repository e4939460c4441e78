"""Places a fixed camera, and finds its delay, by laying the model over the robot in the demos."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import mujoco
import numpy as np
from scipy.optimize import least_squares

from otil_ros.arrays import Floats, Mask
from otil_ros.sim.projection import Pinhole, robot_geoms
from otil_ros.vision.colours import NONE, classes, codes, is_shade, palette
from otil_ros.vision.detector import from_pixels, to_pixels
from otil_ros.vision.encoder import View
from otil_ros.vision.frames import Frame

Pose = Callable[[int, float], mujoco.MjData]
"""Poses the model as it was some seconds before a row of the encoder's states."""

# For each round: the columns of rays, and how many pixels away an edge is looked for.
ROUNDS = (64, 14), (64, 10), (64, 7), (128, 5), (128, 3)
REACH = 0.22  # In image widths: how far the robot can be from where the model has it.
# How much is expected of a shift (m), a turn (rad), a zoom, the delay (s) and an edge (pixels).
EXPECTED = np.array([0.03, 0.03, 0.03, 0.1, 0.1, 0.1, 0.03, 0.1, 0.5])
MOMENT = 0.05
LEAST_FIT = 0.4  # The share of the outline that must lie on an edge.


@dataclass(frozen=True)
class _Outline:
    """The model's robot as the camera would see it in one frame."""

    inside: Mask
    points: Floats
    speeds: Floats
    normals: Floats


def place_by_outline(
    model: mujoco.MjModel, pose: Pose, camera: Pinhole, view: View
) -> tuple[Pinhole, float] | None:
    """The camera and its delay; None if too little of the robot can be made out."""
    frames, rows = view.record.frames, view.record.rows[view.record.shown].tolist()
    colours = classes(palette(frames))
    labels = np.array([colours.take(codes(frame)) for frame in frames])
    is_robot, moving = robot_geoms(model), _moving(frames, view)
    change, delay, fit = np.zeros(9), 0.0, 0.0

    def outlines(seen: Pinhole, columns: int) -> list[_Outline]:
        return [_outline(model, pose, row, delay, seen, is_robot, columns) for row in rows]

    right, down = _shift([each.inside for each in outlines(camera, 64)], moving)
    change[3:5] = np.arctan(down / camera.focal), -np.arctan(right / camera.focal)
    for columns, reach in ROUNDS:
        seen = camera.moved(change)
        found = outlines(seen, columns)
        if not (count := sum(len(each.points) for each in found)):
            return None
        odds = _odds(labels, [each.inside for each in found])
        matches = [
            _match(o, odds.take(each), seen, reach) for o, each in zip(found, labels, strict=True)
        ]
        points, speeds, normals, targets = map(np.vstack, zip(*matches, strict=True))
        if len(points) < 50:
            return None
        # A point of the outline lies half a ray inside the edge, on average.
        inset, weight = 0.45 / columns, np.sqrt(300 / len(points))

        def misses(trial: Floats) -> Floats:
            placed = camera.moved(trial).project(points - speeds * (trial[7] - delay))[:, :2]  # noqa: B023
            across = ((placed - targets) * normals).sum(axis=1) + inset  # noqa: B023
            return np.asarray(across * view.shape[1] + trial[8])

        change = least_squares(
            lambda trial: np.append(weight * _damped(misses(trial), reach / 3), trial / EXPECTED),  # noqa: B023
            change,
            x_scale=EXPECTED,
            max_nfev=12,
        ).x
        fit = np.count_nonzero(np.abs(misses(change)) < 2) / count
        delay = change[7] = float(np.clip(change[7], 0, 0.5))
    return (camera.moved(change), delay) if fit > LEAST_FIT else None


def _damped(misses: Floats, scale: float) -> Floats:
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
    places = np.stack(from_pixels(*np.indices(shape)[::-1], shape), axis=-1).reshape(-1, 2)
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
    counts[1] *= np.sqrt(counts[0].sum() / counts[1].sum())
    return np.asarray(np.clip(3 * counts[0] / counts.sum(axis=0) - 1, 0, 1), np.float32)


def _match(outline: _Outline, robot: np.ndarray, camera: Pinhole, reach: int) -> list[Floats]:
    """The points for which the robot ends somewhere along their normals, and where."""
    normals, places = outline.normals, camera.project(outline.points)[:, :2]
    if not len(places):
        return [outline.points, outline.speeds, normals, places]
    steps = np.arange(-reach - 2, reach + 3)
    lines = places[:, None] + steps[:, None] * normals[:, None] / robot.shape[1]
    columns, rows = to_pixels(*np.moveaxis(lines, -1, 0).astype(np.float32), robot.shape)
    values = cv2.remap(robot, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    drops = np.maximum(values[:, :-4] + values[:, 1:-3] - values[:, 3:-1] - values[:, 4:], 0) / 2
    steps = steps[2:-2]
    best = (drops * (1 - 0.3 * np.abs(steps) / reach)).argmax(axis=1)
    weights = drops * (np.abs(steps - steps[best, None]) <= 2) + 1e-9
    offsets = weights @ steps / weights.sum(axis=1) / robot.shape[1]
    is_found = drops.max(axis=1) > 0.5
    targets = places + offsets[:, None] * normals
    return [each[is_found] for each in (outline.points, outline.speeds, normals, targets)]
