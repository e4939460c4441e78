"""Which joints follow which commands, as a survey's motion shows it."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.survey import Survey
from otil_ros.robot.turns import whole_turns

LEAST_SHARE = 0.01  # A joint that is in fewer of its topic's messages is too rare to judge.
LAGS = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5])  # Seconds by which a joint may trail.
LEAD = 0.04  # A topic that is this many seconds ahead of another is no mere copy of it.

Track = Floats
"""A row of seconds, and a row of values."""


def tracks(survey: Survey, name: str, quantity: str = "position") -> dict[str, Track]:
    """Of each joint for which a JointState topic has the quantity."""
    if (name, quantity) not in survey.tracks:
        survey.tracks[name, quantity] = _tracks(survey, name, quantity)
    return dict(survey.tracks[name, quantity])


def _tracks(survey: Survey, name: str, quantity: str) -> dict[str, Track]:
    seen: Counter[str] = Counter()
    rows: dict[str, list[tuple[float, float]]] = {}
    samples = survey.samples(name)
    for time, message in samples:
        seen.update(message.name)
        for joint, value in zip(message.name, getattr(message, quantity), strict=False):
            if math.isfinite(value):
                rows.setdefault(joint, []).append((time / 1e9, value))
    return {
        joint: np.array(found).T
        for joint, found in rows.items()
        if len(found) > 0.9 * seen[joint] >= LEAST_SHARE * len(samples)
    }


def responses(survey: Survey, name: str, mode: str) -> dict[str, Track]:
    """What would follow a command in that mode. A speed that is not given is worked out."""
    given = tracks(survey, name, mode)
    if mode != "velocity" or any(track[1].any() for track in given.values()):
        return given
    for joint, (times, values) in tracks(survey, name).items():
        steps = np.diff(values)
        speeds = (steps - whole_turns(steps)) / np.maximum(np.diff(times), 1e-4)
        given[joint] = np.array([times[1:], speeds]) if len(speeds) else np.array([times, [0]])
    return given


def error(sent: Track, seen: Track, lags: Iterable[float] = LAGS) -> float:
    """How far a joint is from a command, at the lag that suits it best."""
    gaps = np.array([sent[1] - np.interp(sent[0] + lag, *seen) for lag in lags])
    return float(np.abs(gaps - whole_turns(gaps)).mean(axis=1).min())


def follows(sent: Track, seen: Track) -> bool:
    return bool(error(sent, seen) <= 0.05 + 0.25 * np.ptp(sent[1]))


def lead(first: dict[str, Track], second: dict[str, Track]) -> float | None:
    """The seconds by which one topic's joints move before the other's. None if they move unlike."""
    shared = first.keys() & second.keys()
    if not shared or not all(
        follows(first[joint], second[joint]) or follows(second[joint], first[joint])
        for joint in shared
    ):
        return None
    lags = np.append(-LAGS[:0:-1], LAGS)
    errors = np.array([sum(error(first[j], second[j], [lag]) for j in shared) for lag in lags])
    return float(lags[errors.argmin()]) if errors.min() < 0.8 * errors[lags == 0][0] - 1e-4 else 0.0


def order(sent: list[Track], joints: dict[str, Track]) -> tuple[list[str], bool] | None:
    """The joint that follows each number of an array, and whether no other order fits as well."""
    from scipy.optimize import linear_sum_assignment

    if not 0 < len(sent) <= len(joints):
        return None
    names = list(joints)
    errors = np.array([[error(each, joints[name]) for name in names] for each in sent])
    ours, theirs = linear_sum_assignment(errors)
    if not all(follows(sent[a], joints[names[b]]) for a, b in zip(ours, theirs, strict=True)):
        return None

    def is_clear(a: int, b: int) -> bool:
        others = errors.copy()
        others[a, b] = 1e9
        excess = others[linear_sum_assignment(others)].sum() - errors[ours, theirs].sum()
        return bool(excess > 0.01 + errors[a, b])

    return [names[at] for at in theirs], all(map(is_clear, ours, theirs))
