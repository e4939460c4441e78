"""Episodes from `.npz` files."""

import zipfile
import zlib
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode, Outcome
from otil_ros.errors import OtilError

_KEYS = ("observations", "actions", "next_observations", "terminals", "timeouts")


def read_npz(path: Path) -> list[Episode]:
    """Read episodes that have an axis of their own, or that lie end to end.

    The task's `rewards` are never read. `docs/command-line.md` gives both layouts.
    """
    try:
        with zipfile.ZipFile(path), np.load(path) as file:
            keys = list(file)
            arrays = {key: file[key].astype(np.float64) for key in _KEYS if key in file}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise OtilError(f"{path} is not an .npz file of numbers: {error}") from error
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
    terminals, timeouts = (
        arrays.get(key, np.zeros(steps)).ravel() != 0 for key in ("terminals", "timeouts")
    )
    after = arrays.get("next_observations")
    if {len(terminals), len(timeouts)} != {steps} or (
        after is not None and after.shape != states[:steps].shape
    ):
        raise OtilError(f"{path}: its arrays do not all have a row for each of the {steps} steps")
    episodes = []
    for first, end in pairwise(sorted({0, *(np.flatnonzero(terminals | timeouts) + 1), steps})):
        episode = _episode(states[first:end], actions[first:end])
        if after is not None:
            episode = replace(episode, next_states=after[first:end])
        # Where a demo brings the task to its end, that is what was to be done.
        episodes.append(
            replace(episode, outcome=Outcome.SUCCESS) if terminals[end - 1] else episode
        )
    return episodes
