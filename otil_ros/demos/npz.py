"""Episodes in `.npz` files."""

import zipfile
import zlib
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import OtilError

_KEYS = ("observations", "actions", "next_observations", "terminals", "timeouts", "failures")
MAX_BYTES = 2**31  # Of the arrays that are read, unpacked.


def read_npz(path: Path) -> list[Episode]:
    """Read episodes that have an axis of their own, or that lie end to end.

    The task's `rewards` are never read. `docs/command-line.md` gives both layouts.
    """
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as file:
            keys = list(file)
            sizes = [i.file_size for i in archive.infolist() if Path(i.filename).stem in _KEYS]
            if sum(sizes) > MAX_BYTES:
                raise ValueError(f"the limit is {MAX_BYTES // 2**30} GiB")
            arrays = {key: file[key].astype(np.float64, copy=False) for key in _KEYS if key in file}
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError, MemoryError) as error:
        hint = "; lay episodes of different lengths end to end" if "pickle" in str(error) else ""
        raise OtilError(f"{path} cannot be read as an .npz of numbers: {error}{hint}") from error
    if "observations" not in arrays:
        raise OtilError(f"{path} has no `observations`; it has {', '.join(keys) or 'nothing'}")
    for key, array in arrays.items():
        if not np.isfinite(array).all():
            place = np.argwhere(~np.isfinite(array))[0].tolist()
            raise OtilError(f"{path}: `{key}` has a NaN or an infinity at {place}")
    states = arrays["observations"]
    if states.ndim not in (2, 3) or not states.size:
        raise OtilError(
            f"{path}: `observations` has shape {states.shape}, not (episodes, steps, width)"
        )
    is_flat = states.ndim == 2 and bool({"terminals", "timeouts"} & set(arrays))
    actions = arrays.get("actions", states[..., 0 if is_flat else 1 :, :0])
    if actions.ndim == states.ndim - 1:  # Discrete actions.
        actions = actions[..., None]
    spare = states.shape[-2] - actions.shape[-2] if actions.ndim == states.ndim else -1
    if spare not in (0, 1) or actions.shape[:-2] != states.shape[:-2] or not actions.shape[-2]:
        raise OtilError(
            f"{path}: `observations` {states.shape} and `actions` {actions.shape} do not pair up"
        )
    if is_flat:
        episodes = _split(path, states, actions, arrays)
    else:
        pairs = zip(states, actions, strict=True) if states.ndim == 3 else [(states, actions)]
        episodes = [_episode(*pair) for pair in pairs]
    return [replace(episode, name=f"{path}[{at}]") for at, episode in enumerate(episodes)]


def _episode(states: Floats, actions: Floats) -> Episode:
    """With no observation after the last action, the last state is its own successor."""
    steps = len(actions)
    return Episode(states[:steps], actions, np.vstack([states[1:], states[-1:]])[:steps])


def _split(path: Path, states: Floats, actions: Floats, arrays: dict[str, Floats]) -> list[Episode]:
    steps = len(actions)
    terminals, timeouts, failures = (
        arrays.get(key, np.zeros(steps)).ravel() != 0 for key in _KEYS[3:]
    )
    after = arrays.get("next_observations")
    if {len(terminals), len(timeouts), len(failures)} != {steps} or (
        after is not None and after.shape != states[:steps].shape
    ):
        raise OtilError(f"{path}: its arrays do not all have a row for each of the {steps} steps")
    episodes = []
    for first, end in pairwise(sorted({0, *(np.flatnonzero(terminals | timeouts) + 1), steps})):
        episode = _episode(states[first:end], actions[first:end])
        if after is not None:
            episode = replace(episode, next_states=after[first:end])
        episodes.append(episode)
    ends = np.cumsum([len(episode) for episode in episodes]) - 1
    return with_outcomes(episodes, terminals[ends], failures[ends])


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
