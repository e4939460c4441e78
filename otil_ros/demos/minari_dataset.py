"""Episodes from a Minari dataset's folder."""

from pathlib import Path
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.npz import with_outcomes
from otil_ros.demos.npz_arrays import MAX_BYTES
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError


def read_minari(folder: Path) -> list[Episode]:
    """`folder` is the dataset's `data`. The task's rewards are never used."""
    episodes, terminated, size = [], [], 0
    try:
        from minari import MinariDataset

        for stored in MinariDataset(folder).iterate_episodes():
            states, actions = _rows(stored.observations), _rows(stored.actions)
            if (size := size + states.nbytes + actions.nbytes) > MAX_BYTES:
                raise ValueError(f"the limit is {MAX_BYTES // 2**30} GiB")
            name = f"{folder.absolute().parent}[{stored.id}]"
            episodes.append(Episode(states[:-1], actions, states[1:], name=name))
            terminated.append(bool(stored.terminations[-1]))
    except ImportError as error:
        raise OtilError(
            f"{folder} is a Minari dataset: install the `minari` extra ({error})"
        ) from error
    except (ValueError, KeyError, TypeError, IndexError, AssertionError) as error:
        raise OtilError(f"{folder} cannot be read as a Minari dataset: {error}") from error
    if not episodes:
        raise OtilError(f"{folder} holds no episode")
    return with_outcomes(episodes, np.array(terminated), np.zeros(len(episodes), bool))


def _rows(values: Any) -> Floats:
    """A Dict space is flattened as Gymnasium does it, in the order of its keys."""
    if isinstance(values, dict | tuple):
        parts = [values[key] for key in sorted(values)] if isinstance(values, dict) else values
        return np.hstack([_rows(part) for part in parts])
    rows = np.asarray(values, np.float64).reshape(len(values), -1)
    if not np.isfinite(rows).all():
        raise ValueError("it has a NaN or an infinity")
    return rows
