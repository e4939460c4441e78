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

    What marks the failures most comes first. A speed, or a difference of two things, is nothing
    that a person can set up.
    """
    everything, ranks = [*others, *failures], {}
    states = np.vstack([episode.states for episode in everything])
    for each in quantities:
        meaning = each.coordinate
        if each.column >= states.shape[1] or (meaning and not _can_be_set(meaning)):
            continue
        starts = starts_of(everything, [each])[:, 0]
        if starts.std() > max(VARIED * each.of(states).std(), 1e-9):
            marks = np.square((starts[len(others) :] - starts.mean()) / starts.std()).sum()
            ranks[each] = -marks
    scene = [each for each in ranks if not (each.coordinate and each.coordinate.joint)]
    ranked = sorted(scene or ranks, key=ranks.__getitem__)[:MOST_COLUMNS]
    return sorted(ranked[:2], key=lambda each: each.column) + ranked[2:]


def _can_be_set(coordinate: Coordinate) -> bool:
    return coordinate.is_pose and not coordinate.origin and coordinate.kind is not Kind.RANGE


def suggested(demos: Floats, failures: Floats) -> Floats:
    """Starts of failures, each the furthest from the demos' and from those chosen before."""
    scale, covered = np.maximum(np.vstack([demos, failures]).std(axis=0), 1e-9), demos
    for _ in range(min(SUGGESTED, len(failures))):
        gaps = np.linalg.norm((failures[:, None] - covered) / scale, axis=2).min(axis=1)
        if gaps.max() > 0 or len(covered) == len(demos):
            covered = np.vstack([covered, failures[gaps.argmax()]])
    return covered[len(demos) :]
