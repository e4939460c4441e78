"""Works out from the demos which coordinates matter, and whether the task has an end."""

from collections import defaultdict

import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.robot.coordinate import Coordinate, Kind

# The least that a coordinate is taken to vary by, as a share of its deviation over all the demos.
# A task is about what the robot does to the world; its own joints and commands are only the means.
WORLD, OWN = 0.2, 0.6
RESTING = 0.1  # The share of its usual speed below which a demo has come to rest.
GATHERED = 0.2  # The most that the ends are scattered, beside the starts.
FEW = 5  # Under so many demos, that may be chance.


def floors(demos: Demos, paths: list[Floats], scale: Floats, min_scale: float) -> Floats:
    """For each coordinate of the atoms, the least gap that counts as a deviation."""
    is_own = _is_own(demos)[: len(scale)]
    shares = np.where(is_own & ~is_own.all(), OWN, WORLD)  # With no world, the motion is the task.
    return np.hypot(np.maximum(shares * _isotropic(demos, scale), 0.4 * min_scale), noise(paths))


def _isotropic(demos: Demos, scale: Floats) -> Floats:
    """The axes of one point share a scale, since a centimetre matters alike along each."""
    points: defaultdict[object, list[int]] = defaultdict(list)
    for at, each in enumerate(demos.layout.state_coordinates if demos.layout else []):
        is_axis = _is_place(each) or (each.vector and each.kind is Kind.POSITION)
        if is_axis and scale[at] != 1:  # 1 marks a constant.
            points[each.topic, each.vector].append(at)
    shared = scale.copy()
    for axes in points.values():
        shared[axes] = np.sqrt(np.mean(scale[axes] ** 2))
    return shared


def noise(paths: list[Floats]) -> Floats:
    """Each coordinate's sensor noise, which changes from step to step as motion does not."""
    bends = np.vstack([np.diff(path, 2, axis=0) for path in paths])
    return np.median(np.abs(bends), axis=0) / 1.65 if len(bends) else np.zeros(bends.shape[1])


def _is_place(coordinate: Coordinate) -> bool:
    """A keypoint's size is not: it says more of what hides the object than of the object."""
    return coordinate.kind is Kind.KEYPOINT and coordinate.field != "size"


def _is_own(demos: Demos) -> Mask:
    state, action = demos.widths
    own = np.arange(state + action) >= state
    if layout := demos.layout:
        driven = {each.joint for each in layout.action_coordinates} - {None}
        own[:state] = [
            each.joint in driven or not (each.is_pose or _is_place(each))
            for each in layout.state_coordinates
        ]
    return own


def have_an_end(demos: Demos, horizon: int, scale: Floats) -> bool:
    """Whether most demos finish something, and do not just go on until their time is up."""
    lengths = {len(demo) for demo in demos.episodes}
    stop_by_choice = demos.layout is not None or len(lengths) > 1
    ends = [
        demo.outcome == Outcome.SUCCESS
        or (stop_by_choice and len(demo) < horizon)
        or _rests(demo, scale)
        for demo in demos.episodes
    ]
    return bool(np.mean(ends) >= 0.5) or _gather(demos, scale)


def _gather(demos: Demos, scale: Floats) -> bool:
    """Whether they bring something in the world from scattered starts to one place.

    That shows an end even where the recording was cut before the robot had come to rest.
    """
    if not demos.layout or len(demos.episodes) < FEW:
        return False
    first, last = np.std([demo.states[[0, -1]] for demo in demos.episodes], axis=0)
    is_world = ~_is_own(demos)[: len(scale)]
    return bool((is_world & (first > scale / 2) & (last < GATHERED * first)).any())


def _rests(demo: Episode, scale: Floats) -> bool:
    parts = np.array_split(demo.states / scale, min(len(demo), 20))
    moves = np.linalg.norm(np.diff([part.mean(axis=0) for part in parts], axis=0), axis=1)
    return bool(len(moves) and moves[-1] <= RESTING * np.quantile(moves, 0.9))
