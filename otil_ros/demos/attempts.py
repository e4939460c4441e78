"""Parts a recording at its rests, where it holds several attempts at one thing."""

from itertools import pairwise

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.demos.rest import idle_ends, rests, room
from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout

REST = 2.0  # Seconds of rest that part the episodes of a bag that outlasts the horizon.
ALIKE = 0.3  # Two moments are alike if no number differs by more than this share of its range.


def spans(cuts: Indices, length: int) -> list[slice]:
    return [slice(*pair) for pair in pairwise(sorted({0, *cuts.tolist(), length}))]


def parted(stretch: Episode, layout: Layout, notes: list[str]) -> list[slice]:
    """Part a stretch at its rests, if the robot file says so.

    One that outlasts the horizon is parted too, but only if that plainly gives several attempts:
    one demo may have pauses.
    """
    robot, whole = layout.robot, [slice(0, len(stretch))]

    def fits(part: Episode) -> bool:
        return (
            len(part) <= robot.steps
            or len(part) - sum(idle_ends(part, layout) or ()) <= robot.steps
        )

    if not robot.episodes.rest and fits(stretch):
        return whole
    parts = spans(rests(stretch, layout, robot.episodes.rest or REST), len(stretch))
    parts = [part for part in parts if idle_ends(stretch[part], layout)]
    if len(parts) < 2:
        return whole
    path = _path(stretch, layout)
    first = path[parts[0]]
    kept = [part for part in parts if not _is_way_back(path[part], first)]
    # Two attempts with one way back between them may as well be the stages of one demo.
    is_doubtful = len(kept) == 2 and len(parts) > 2
    are_attempts = all(
        fits(stretch[part]) and _is_like(path[part], first, is_doubtful) for part in kept
    )
    if len(kept) < 2 or not (robot.episodes.rest or are_attempts):
        return whole
    notes.append(f"parted at its rests into {len(kept)} episodes")
    if len(kept) < len(parts):
        notes.append(f"{len(parts) - len(kept)} way(s) back to the start were left out")
    return kept


def _path(stretch: Episode, layout: Layout) -> Floats:
    """Poses and position commands, each as a share of its range, so that a gripper counts."""
    poses = stretch.next_states[:, layout.state_is_pose]
    path = np.hstack([poses, stretch.actions[:, layout.is_position & (layout.measured < 0)]])
    reach = np.ptp(path, axis=0)
    least = np.maximum(10 * room(np.diff(path, axis=0)), 0.02 * reach.max())
    return np.asarray(path / np.maximum(reach, least))


def _is_like(path: Floats, first: Floats, is_doubtful: bool) -> bool:
    """Whether it starts as the first did, or ends as that did; or, in doubt, both."""
    ends = np.abs(path[[0, -1]] - first[[0, -1]]).max(axis=1) < ALIKE
    extremes = np.abs([path.min(axis=0) - first.min(axis=0), path.max(axis=0) - first.max(axis=0)])
    if is_doubtful:
        return bool(ends.all() and extremes.max() < ALIKE)
    # What one attempt moves far, such as a gripper, the other must move too.
    spreads = np.array([np.ptp(path, axis=0), np.ptp(first, axis=0)])
    is_unmatched = (spreads.max(axis=0) > 0.9) & (spreads.min(axis=0) < 0.05)
    return bool(ends.any() and not is_unmatched.any())


def _is_way_back(path: Floats, first: Floats) -> bool:
    start, end = first[0], first[-1]

    def has_arrived(state: Floats) -> bool:
        return bool(np.linalg.norm(state - end) < np.linalg.norm(state - start))

    is_one_way = np.linalg.norm(start - end) > ALIKE * np.linalg.norm(np.ptp(first, axis=0))
    return bool(is_one_way and has_arrived(path[0]) and not has_arrived(path[-1]))
