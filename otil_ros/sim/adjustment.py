"""Bundle adjustment: refines the places of all cameras together, by the objects that lie still."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import mujoco
import numpy as np
from scipy.optimize import least_squares

from otil_ros.arrays import Floats
from otil_ros.sim.outline import EXPECTED, damped
from otil_ros.sim.parts import robot_geoms
from otil_ros.sim.projection import Pinhole, Thing, sight

if TYPE_CHECKING:
    from otil_ros.sim.placement import Placement, Stage

SCALES = 10, 5, 2, 2  # For each round, the errors beyond which a sighting counts for less.
RAYS = 233
TOUCH = 0.002  # A thing lies where it started until the robot comes this close, in m.
MOMENT = 0.05
FEWEST = 20
GAIN = 0.05


@dataclass(frozen=True)
class _Sightings:
    """One keypoint's, each with the thing's centre and its speed in the frame of the mount."""

    demos: np.ndarray
    mounts: Floats
    centres: Floats
    speeds: Floats
    targets: Floats
    """Where that centre must project, and the log of the scale there."""
    errors: Floats


def adjust(stage: "Stage", placements: dict[str, "Placement"]) -> None:
    """Sets each camera's change, and every keypoint's gain."""
    pairs = [(key, at) for key, each in placements.items() for at in each.ties]
    if not pairs:
        return
    tied = {id(thing): thing for each in placements.values() for thing in each.ties.values()}
    free = [key for key, each in placements.items() if each.is_mounted or each.evidence]
    count = int(stage.encoder.demos.max()) + 1
    spreads = np.array([np.tile(2 * stage.spreads[each] + 1e-3, (count, 1)) for each in tied])
    spreads[..., :2] += 0.01
    expected = np.concatenate([np.tile(EXPECTED, len(free)), [GAIN] * len(pairs), spreads.ravel()])

    def parts(scaled: Floats) -> tuple[dict[str, Floats], Floats, dict[int, Floats]]:
        cuts = np.cumsum([len(EXPECTED) * len(free), len(pairs)])
        changes, gains, starts = np.split(scaled * expected, cuts)
        return (
            dict(zip(free, changes.reshape(-1, len(EXPECTED)), strict=True)),
            gains,
            dict(zip(tied, starts.reshape(spreads.shape), strict=True)),
        )

    def misses(
        scaled: Floats, found: list[_Sightings], before: dict[int, Floats], scale: float
    ) -> Floats:
        changes, gains, starts = parts(scaled)
        all_misses = []
        for (key, at), gain, each in zip(pairs, gains, found, strict=True):
            placement, thing = placements[key], id(placements[key].ties[at])
            moves = (starts[thing] - before[thing])[each.demos]
            points, pinhole = (
                each.centres + np.einsum("ni,nij->nj", moves, each.mounts),
                placement.nominal,
            )
            if key in changes:
                points -= each.speeds * (changes[key][7] - placement.delay)
                pinhole = pinhole.moved(changes[key])
            placed = pinhole.project(points)
            placed[:, 2] = np.log(placed[:, 2]) + gain
            all_misses.append(damped((placed - each.targets) / each.errors, scale).ravel())
        for key, change in changes.items():
            if evidence := placements[key].evidence:
                all_misses.append(evidence.root @ (change - evidence.change))
        return np.concatenate([*all_misses, scaled])

    solution = np.zeros(len(expected))
    solution[: len(EXPECTED) * len(free)] = np.ravel(
        [placements[k].change / EXPECTED for k in free]
    )
    for scale in SCALES:
        starts, is_near = parts(solution)[2], scale != SCALES[0]
        found = [_sightings(stage, placements[k], k, at, starts, is_near) for k, at in pairs]
        solution = least_squares(misses, solution, max_nfev=8, args=(found, starts, scale)).x
        changes, gains, _ = parts(solution)
        for key, change in changes.items():
            seen = sum(len(f.demos) for f, pair in zip(found, pairs, strict=True) if pair[0] == key)
            placement = placements[key]
            placement.is_found = seen >= FEWEST or placement.evidence is not None
            placement.change = change * placement.is_found
    for (key, at), gain in zip(pairs, gains, strict=True):
        placements[key].gains[at] = float(np.exp(gain))


def _sightings(
    stage: "Stage",
    placement: "Placement",
    key: str,
    at: int,
    starts: dict[int, Floats],
    is_near: bool,
) -> _Sightings:
    """Until the estimate `is_near`, the model cannot tell what hides a thing or touches it."""
    model, view = stage.model, stage.encoder.views[key]
    thing, pinhole, record = placement.ties[at], placement.pinhole, view.record
    allowed, demos = view.detectors[at].allowed, stage.encoder.demos[record.rows]
    is_loose = thing.shift(model, stage.data, np.zeros(3))
    area = float(0.4 * (sides := np.ptp(thing.corners, axis=0)) @ np.roll(sides, 1))
    rows = []

    def centre(row: int, before: float) -> Floats:
        data = stage.pose(row, before)
        thing.shift(model, data, starts[id(thing)][stage.encoder.demos[row]])
        return pinhole.on_mount(data, thing.box(data).mean(axis=0))

    for demo in np.unique(demos):
        samples = np.flatnonzero(demos == demo)
        for sample in samples if is_near or not is_loose else samples[: len(samples) // 8 + 1]:
            row, seen = record.rows[sample], record.keypoints[sample, at]
            speed = centre(row, placement.delay - MOMENT) - centre(row, placement.delay + MOMENT)
            point = centre(row, placement.delay)
            if (
                is_near
                and is_loose
                and sample > samples[0]
                and _is_touched(model, stage.data, thing)
            ):
                break
            target = _target(stage, pinhole, thing, allowed, point, seen, area, is_near)
            if target is not None:
                mount = stage.data.xmat[pinhole.body].reshape(3, 3) * is_loose
                error = 0.001 + 0.02 * seen[2]
                rows.append(
                    (demo, mount, point, speed / (2 * MOMENT), target, [error, error, 0.04])
                )
    shapes = (), (3, 3), (3,), (3,), (3,), (3,)
    arrays = [np.reshape([row[n] for row in rows], (-1, *shape)) for n, shape in enumerate(shapes)]
    return _Sightings(arrays[0].astype(np.intp), *arrays[1:])


def _target(
    stage: "Stage",
    pinhole: Pinhole,
    thing: Thing,
    allowed: np.ndarray,
    point: Floats,
    seen: Floats,
    area: float,
    is_near: bool,
) -> Floats | None:
    """A keypoint is the centre of what shows; this is where the thing's own centre then is."""
    if not seen[2]:
        return None
    if not is_near:
        return np.array([*seen[:2], np.log(seen[2] / area**0.5)])
    placed, shown = (
        pinhole.project(point),
        sight(stage.model, stage.data, pinhole, thing, allowed, RAYS),
    )
    if not 0.7 < shown[2] / seen[2] < 1.4:
        return None
    return np.array([*(seen + placed - shown)[:2], np.log(placed[2] * seen[2] / shown[2])])


def _is_touched(model: mujoco.MjModel, data: mujoco.MjData, thing: Thing) -> bool:
    is_solid = (model.geom_contype | model.geom_conaffinity) > 0
    robot = np.flatnonzero(robot_geoms(model)[:-1] & is_solid)
    for own in np.flatnonzero((model.geom_bodyid == thing.body) & is_solid):
        apart = np.linalg.norm(data.geom_xpos[robot] - data.geom_xpos[own], axis=1)
        for geom in robot[apart < model.geom_rbound[robot] + model.geom_rbound[own] + TOUCH]:
            if mujoco.mj_geomDistance(model, data, own, geom, 2 * TOUCH, None) < TOUCH:
                return True
    return False
