"""Ties each keypoint to a thing of the model, and puts each camera where the demos had it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import mujoco
import numpy as np
from scipy.optimize import linear_sum_assignment

from otil_ros.arrays import Floats
from otil_ros.sim.adjustment import adjust
from otil_ros.sim.outline import Evidence, place_by_outline
from otil_ros.sim.parts import robot_geoms
from otil_ros.sim.projection import Pinhole, Thing, things
from otil_ros.vision.colours import appearance, mean_colour
from otil_ros.vision.encoder import Encoder, View

if TYPE_CHECKING:
    from otil_ros.sim.world import World

DRAWS = 40
UNTIED = 9.0  # The cost over which a keypoint is taken for something that the model lacks.


@dataclass
class Placement:
    """One camera as the demos had it."""

    nominal: Pinhole
    is_mounted: bool
    change: Floats = field(default_factory=lambda: np.zeros(8))
    """From the model's camera: see `outline.EXPECTED`."""
    evidence: Evidence | None = None
    is_found: bool = False
    """False where the demos did not show, and the model's word is taken."""
    ties: dict[int, Thing] = field(default_factory=dict)
    """By keypoint."""
    gains: dict[int, float] = field(default_factory=dict)
    """A keypoint's size, as a multiple of its thing's."""

    @property
    def pinhole(self) -> Pinhole:
        return self.nominal.moved(self.change)

    @property
    def delay(self) -> float:
        return max(float(self.change[7]), 0.0)


class Stage:
    """A world of its own, posed as the demos were, with its things at their mean starts."""

    def __init__(self, world: "World", encoder: Encoder) -> None:
        self.model, self.data, self.encoder = world.model, world.data, encoder
        self.things = things(world.model)
        self._poser, self._rate = world.poser, world.layout.robot.rate
        self._readings = world.layout.readings_of(encoder.states)
        rng, draws, centres = np.random.default_rng(0), [], []
        for _ in range(DRAWS):
            world.reset(rng)
            draws.append((self.data.qpos.copy(), self.data.mocap_pos.copy()))
            centres.append([thing.box(self.data).mean(axis=0) for thing in self.things])
        self._qpos, self._mocap = (np.mean(part, axis=0) for part in zip(*draws, strict=True))
        deviations = np.std(centres, axis=0)
        self.spreads = {id(each): own for each, own in zip(self.things, deviations, strict=True)}
        """Of each thing's start, by its `id`."""

    def pose(self, row: int, before: float = 0.0) -> mujoco.MjData:
        span = np.flatnonzero(self.encoder.demos == self.encoder.demos[row])
        at, share = divmod(float(np.clip(row - before * self._rate, span[0], span[-1])), 1)
        first, second = self._readings[[int(at), min(int(at) + 1, span[-1])]]
        self.data.qpos[:], self.data.mocap_pos[:] = self._qpos, self._mocap
        step = np.where(np.abs(second - first) > np.pi, 0, second - first)  # Not across a wrap.
        self._poser.pose(self.data, first + share * step)
        return self.data


def place(stage: Stage, cameras: dict[str, int]) -> dict[str, Placement]:
    """`cameras` are the model's, by topic."""
    model, views = stage.model, stage.encoder.views
    placements: dict[str, Placement] = {}

    def outline(key: str, guess: Floats | None = None) -> None:
        groups, is_loose = model.geom_group.copy(), model.body_weldid[model.geom_bodyid] > 0
        model.geom_group[is_loose & ~robot_geoms(model)[:-1]] = 5  # Not yet where they were.
        each = placements[key]
        each.evidence = place_by_outline(model, stage.pose, each.nominal, views[key], guess)
        model.geom_group[:] = groups

    for key, camera in cameras.items():
        nominal = Pinhole.of(model, camera, views[key].shape[0] / views[key].shape[1])
        each = placements[key] = Placement(nominal, bool(model.body_weldid[nominal.body]))
        if not each.is_mounted:
            outline(key)
        if each.evidence:
            each.change, each.is_found = each.evidence.change, True
        each.ties = _tie(stage, each, views[key])
    adjust(stage, placements)
    # What a carried camera sees of the robot does not move, so it needs a good guess first.
    if carried := [key for key, each in placements.items() if each.is_mounted]:
        for key in carried:
            outline(key, placements[key].change)
        adjust(stage, placements)
    return placements


def _tie(stage: Stage, placement: Placement, view: View) -> dict[int, Thing]:
    """By where each keypoint is first seen in the demos, by its size, and a little by colour."""
    record, pinhole = view.record, placement.pinhole
    costs = np.full((len(view.detectors), len(stage.things) + len(view.detectors)), UNTIED)
    doubt = 0.01 if placement.is_found else 0.04  # Of the camera's place, in m.
    for at, detector in enumerate(view.detectors):
        seen = np.flatnonzero(record.keypoints[:, at, 2])
        firsts = seen[np.unique(stage.encoder.demos[record.rows[seen]], return_index=True)[1]]
        misses = np.zeros((len(firsts), len(stage.things)))
        for sample, own in zip(firsts, misses, strict=True):
            data, found = stage.pose(record.rows[sample]), record.keypoints[sample, at]
            for index, thing in enumerate(stage.things):
                x, y, scale = pinhole.project(pinhole.on_mount(data, thing.box(data).mean(axis=0)))
                room = scale * (doubt + stage.spreads[id(thing)].max()) + 2 * doubt
                # A convex shape's mean outline is a quarter of its surface.
                sides = np.ptp(thing.corners, axis=0)
                size = scale * np.sqrt(0.4 * sides @ np.roll(sides, 1))
                own[index] = np.hypot(x - found[0], y - found[1]) ** 2 / room**2
                own[index] += (np.log(found[2] / size) / 0.4) ** 2
        hues = [appearance(thing.colour) - mean_colour(detector.table) for thing in stage.things]
        unlike = [min(np.square(hue).sum() / 0.3**2, 3) for hue in hues]
        if len(firsts):
            costs[at, : len(stage.things)] = np.median(misses, axis=0) + unlike
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(at): stage.things[index] for at, index in pairs if index < len(stage.things)}


def describe(placement: Placement, model: mujoco.MjModel, count: int) -> str:
    """One line for a user, on a camera of `count` keypoints."""
    names = {at: f"`{model.body(thing.body).name}`" for at, thing in placement.ties.items()}
    ties = [f"keypoint {at} is {names.get(at, 'not in the model')}" for at in range(count)]
    shift, turn = np.linalg.norm(placement.change[:6].reshape(2, 3), axis=1)
    where = (
        f"the demos put it {100 * shift:.1f} cm and {np.degrees(turn):.1f} degrees from the "
        f"model's, and {1000 * placement.delay:.0f} ms late"
        if placement.is_found
        else "the demos do not show where it is, so it must be just where the model has it"
    )
    return "; ".join([where, *ties])
