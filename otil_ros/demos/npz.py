"""Episodes in `.npz` files, under the names and in the layouts that common libraries use."""

import math
import zipfile
import zlib
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from otil_ros.arrays import Mask
from otil_ros.demos.npz_arrays import Arrays
from otil_ros.demos.npz_marks import MAX_EPISODES, Marks, Span
from otil_ros.demos.pixels import encoder_of
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import OtilError


def read_npz(path: Path, screen: bytes | None = None) -> list[Episode]:
    """Read episodes that have an axis of their own, or that lie end to end.

    The task's `rewards` are never read. `docs/demos.md` gives the layouts and the names.
    `screen` makes vectors of observations that are images.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = Arrays(archive)
            episodes = _read(arrays, screen)
    except OtilError as error:
        raise OtilError(f"{path}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError, MemoryError) as error:
        raise OtilError(f"{path} cannot be read as an .npz of numbers: {error}") from error
    if arrays.unread:
        episodes[0] = replace(episodes[0], notes=(f"not read: {', '.join(arrays.unread)}",))
    return [replace(episode, name=f"{path}[{at}]") for at, episode in enumerate(episodes)]


def _read(arrays: Arrays, screen: bytes | None) -> list[Episode]:
    shape = arrays.shapes["observations"]
    if len(shape) not in (2, 3) or 0 in shape:
        raise OtilError(f"`observations` has shape {shape}, not (episodes, steps, width)")
    marks = Marks(arrays)
    spans, rows, steps, length = marks.spans, marks.rows, marks.steps, shape[-2]
    # Some layouts have one observation more than actions for each episode.
    is_spaced = not marks.has_axis and length - steps == len(spans) > 1
    if length - steps > 1 and not is_spaced:
        raise marks.unpaired()

    def optional(key: str, *sizes: int) -> NDArray[Any] | None:
        if key in arrays.shapes and math.prod(arrays.shapes[key]) != math.prod(sizes) * shape[-1]:
            raise OtilError(f"`{arrays.names[key]}` {arrays.shapes[key]} does not fit the rest")
        return arrays.read(key).reshape(*sizes, *each) if key in arrays.shapes else None

    each = arrays.frame or shape[-1:]
    encode = encoder_of(screen) if arrays.frame else None
    states = arrays.read("observations").reshape(rows, length, *each)
    actions = arrays.read("actions") if "actions" in arrays.shapes else np.empty(0)
    actions = actions.reshape(rows, steps, actions.size // (rows * steps))
    after = optional("next_observations", rows, steps)
    if after is not None and not (marks.has_axis or arrays.has_marks):
        spans = _where_it_restarts(states[0, :steps], after[0]) or spans
    if marks.has_axis:
        spans = [span for span in spans if not _is_padding(span, states)]
    finals = optional("final_observations", len(spans))

    episodes = []
    for at, (row, first, end) in enumerate(spans):
        is_last = at + 1 == len(spans) or spans[at + 1].row != row
        seen = states[row, first + at * is_spaced : end + at * is_spaced + 1]
        has_next = is_spaced or (is_last and length > steps and np.isfinite(seen[-1]).all())
        if not has_next:  # Unless the file has it elsewhere, the last state is its own successor.
            own = seen[: end - first]
            last = (
                finals[at]
                if finals is not None
                else own[-1]
                if after is None
                else after[row, end - 1]
            )
            seen = np.concatenate([own, last[None]])
        seen = encode(seen) if encode else seen
        later = seen[1:] if after is None or encode else after[row, first:end]
        episodes.append(episode := Episode(seen[:-1], actions[row, first:end], later))
        parts = {"observations": seen[:-1], "actions": episode.actions, "next_observations": later}
        for key, values in parts.items():
            if not np.isfinite(values).all():
                step, column = np.argwhere(~np.isfinite(values))[0].tolist()
                place = [row] * marks.has_axis + [first + step, column]
                raise OtilError(f"`{key}` has a NaN or an infinity at {place}")
    return with_outcomes(episodes, *marks.outcomes(spans))


def _where_it_restarts(states: NDArray[Any], after: NDArray[Any]) -> list[Span]:
    """With no marks: where an observation is not the last step's next, if that is seldom."""
    differs = (states[1:] != after[:-1]).reshape(len(states) - 1, states[0].size).any(axis=1)
    ends = (np.flatnonzero(differs) + 1).tolist()
    is_ordered = len(ends) <= min(len(states) / 5, MAX_EPISODES)
    return [Span(0, *pair) for pair in pairwise([0, *ends, len(states)])] * is_ordered


def _is_padding(span: Span, states: NDArray[Any]) -> bool:
    """What follows an episode in its row is another only if the observation changes."""
    if not span.first:
        return False
    rest = np.nan_to_num(states[span.row, span.first + 1 :])
    return bool((rest == rest[:1]).all())


def with_outcomes(episodes: list[Episode], terminated: Mask, failed: Mask) -> list[Episode]:
    """If most demos bring the task to its end, that is what was to be done."""
    ending = Outcome.SUCCESS if terminated.mean() > 0.5 else Outcome.STOPPED
    return [
        replace(episode, outcome=Outcome.FAILURE if fell else ending) if ended else episode
        for episode, ended, fell in zip(episodes, terminated, failed, strict=True)
    ]


def write_npz(file: BinaryIO, episodes: list[Episode]) -> None:
    """Lay episodes end to end."""

    def ends(*outcomes: Outcome) -> Mask:
        lasts = [(np.arange(len(e)) == len(e) - 1) & (e.outcome in outcomes) for e in episodes]
        return np.concatenate(lasts)

    np.savez_compressed(
        file,
        observations=np.vstack([episode.states for episode in episodes]),
        actions=np.vstack([episode.actions for episode in episodes]),
        next_observations=np.vstack([episode.next_states for episode in episodes]),
        terminals=ends(Outcome.SUCCESS, Outcome.FAILURE),
        timeouts=ends(Outcome.TIMEOUT, Outcome.STOPPED),
        failures=ends(Outcome.FAILURE),
    )
