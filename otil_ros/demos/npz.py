"""Episodes from `.npz` files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode
from otil_ros.errors import OtilError


def read_npz(path: Path) -> list[Episode]:
    """Read `observations` (episodes, T + 1, n) and, if present, `actions` (episodes, T, m).

    The episodes' axis may be left out for one episode. With only T observations, the last is
    taken to be its own successor. The task's `rewards` are never read.
    """
    try:
        with zipfile.ZipFile(path), np.load(path) as file:
            keys = list(file)
            found = {
                key: file[key].astype(np.float64)
                for key in ("observations", "actions")
                if key in file
            }
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise OtilError(f"{path} is not an .npz file of numbers: {error}") from error
    if "observations" not in found:
        raise OtilError(f"{path} has no `observations`; it has {', '.join(keys) or 'nothing'}")
    if {"terminals", "timeouts"} & set(keys) and found["observations"].ndim == 2:
        raise OtilError(f"{path} joins its episodes end to end; give them an axis of their own")
    for key, array in found.items():
        _check(path, key, array)
    found = {key: array if array.ndim == 3 else array[None] for key, array in found.items()}
    states = found["observations"]
    actions = found.get("actions", states[:, 1:, :0])
    count, steps = actions.shape[:2]
    if not steps or count != len(states) or states.shape[1] not in (steps, steps + 1):
        raise OtilError(
            f"{path}: `observations` {states.shape} and `actions` {actions.shape} do not pair up"
        )
    states = np.concatenate([states, states[:, -1:]], axis=1)
    return [
        Episode(states[at, :steps], actions[at], states[at, 1 : steps + 1], name=f"{path}[{at}]")
        for at in range(count)
    ]


def _check(path: Path, key: str, array: Floats) -> None:
    if array.ndim not in (2, 3) or not array.size:
        raise OtilError(f"{path}: `{key}` has shape {array.shape}, not (episodes, steps, width)")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise OtilError(f"{path}: `{key}` has a NaN or an infinity at {place}")
