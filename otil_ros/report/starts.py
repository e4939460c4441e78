"""From which starts more demos would help."""

from collections.abc import Sequence

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.report.quantities import Quantity
from otil_ros.robot.coordinate import Coordinate, Kind

VARIED = 0.15  # A start varies if its deviation is this share of that over whole episodes.
SUGGESTED, MOST_COLUMNS = 5, 4


def starts_of(episodes: Sequence[Episode], quantities: Sequence[Quantity]) -> Floats:
    rows = [[each.of(episode.states[0]) for each in quantities] for episode in episodes]
    return np.array(rows, np.float64).reshape(len(episodes), len(quantities))


def varied(
    quantities: Sequence[Quantity], others: Sequence[Episode], failures: Sequence[Episode]
) -> list[Quantity]:
    """What differs from start to start: in the scene, or else in the joints.

    The point that marks the failures most comes first.
    """
    states = np.vstack([episode.states for episode in others])
    found: dict[Quantity, Coordinate] = {}
    marks: dict[tuple[str, str], float] = {}
    for each in quantities:
        if each.column < states.shape[1] and (own := each.coordinate) and _can_be_set(own):
            starts = starts_of([*others, *failures], [each])[:, 0]
            if starts.std() > max(VARIED * each.of(states).std(), 1e-9):
                gaps = (starts[len(others) :] - starts.mean()) / starts.std()
                found[each] = own
                marks[_point(own)] = marks.get(_point(own), 0) + float(gaps @ gaps)
    # A second camera is likely to ride on the arm, where its picture is nothing to go by.
    cameras = [own.topic for own in found.values() if own.kind is Kind.KEYPOINT]
    scene = [
        each
        for each, own in found.items()
        if not own.joint and (own.kind is not Kind.KEYPOINT or own.topic == cameras[0])
    ]
    return sorted(scene or found, key=lambda each: -marks[_point(found[each])])[:MOST_COLUMNS]


def _point(coordinate: Coordinate) -> tuple[str, str]:
    return coordinate.topic, coordinate.label if coordinate.vector is None else coordinate.vector


def _can_be_set(coordinate: Coordinate) -> bool:
    """A speed, or a difference of two things, is nothing that a person can set up."""
    if coordinate.kind is Kind.KEYPOINT:
        return coordinate.axis in ("x", "y")
    return coordinate.is_pose and not coordinate.origin


def suggested(demos: Floats, failures: Floats) -> Floats:
    """Starts of failures, each the furthest from the demos' and from those chosen before."""
    scale, covered = np.maximum(np.vstack([demos, failures]).std(axis=0), 1e-9), demos
    for _ in range(min(SUGGESTED, len(failures))):
        gaps = np.linalg.norm((failures[:, None] - covered) / scale, axis=2).min(axis=1)
        if gaps.max() > 0 or len(covered) == len(demos):
            covered = np.vstack([covered, failures[gaps.argmax()]])
    return covered[len(demos) :]
