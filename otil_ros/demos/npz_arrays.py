"""The arrays of an `.npz`, by what they mean. Their sizes are known before any is read."""

import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from otil_ros.errors import OtilError

MAX_BYTES = 2**31  # Of the arrays that are read, at eight bytes a number.
_NAMES = {
    "observations": ("observation", "obs", "states", "state"),
    "actions": ("action", "acts", "act"),
    "next_observations": ("next_observation", "next_obs", "next_states", "next_state"),
    "final_observations": ("final_observation", "final_obs"),
    "terminals": ("terminal", "terminations", "termination", "terminated", "is_terminal"),
    "timeouts": ("timeout", "truncations", "truncation", "truncated", "time_outs"),
    "dones": ("done", "is_last"),
    "failures": (),
    "episode_starts": ("episode_start", "is_first"),
    "episode_index": ("episode_indices", "episode_ids", "episode_id"),
    "episode_ends": ("indices",),
    "episode_lengths": ("traj_lengths", "lengths"),
}
_NO_MARKS = ("observations", "actions", "next_observations", "final_observations", "failures")
_UNUSED = {"rewards", "reward", "rews", "returns", "episode_returns", "seeds", "discount"}


class Arrays:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        present = [name.removesuffix(".npy") for name in archive.namelist()]
        self.names: dict[str, str] = {}
        """The file's own name for each array that is read."""
        for key, others in _NAMES.items():
            if found := [name for name in (key, *others) if name in present]:
                self.names[key] = found[0]
        if "observations" not in self.names:
            raise OtilError(f"it has no `observations`; it has {', '.join(present) or 'nothing'}")
        self.unread = [name for name in present if name not in {*self.names.values(), *_UNUSED}]
        self.has_marks = bool(self.names.keys() - set(_NO_MARKS))
        headers = {key: self._header(name) for key, name in self.names.items()}
        shape, kind = headers["observations"]
        # Grey frames have the shape of episodes of vectors. Only flat marks tell them apart.
        is_flat = any(len(headers[key][0]) == 1 for key in headers.keys() - set(_NO_MARKS))
        is_colour = len(shape) in (4, 5) and shape[-1] in (1, 3)
        axes = (3 if is_colour else 2 * (is_flat and len(shape) == 3)) * (kind == np.uint8)
        self.frame = shape[len(shape) - axes :]
        """The shape of one image, if the observations are images."""
        self._images = {key for key in headers if axes and key.endswith("observations")}
        self.shapes = {key: shape for key, (shape, _) in headers.items()}
        """An image counts as one vector."""
        for key in self._images:
            self.shapes[key] = (*self.shapes[key][:-axes], math.prod(self.shapes[key][-axes:]))
        size = sum(
            math.prod(shape) * (kind.itemsize if key in self._images else 8)
            for key, (shape, kind) in headers.items()
        )
        if size > MAX_BYTES:
            limit = MAX_BYTES // 2**30
            raise OtilError(
                f"its numbers take {size / 2**30:.1f} GiB, and the limit is {limit} GiB"
            )

    def _header(self, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        with self._open(name) as file:
            is_first = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, _, kind = read(file)
        if kind.kind not in "biuf":
            hint = "; lay episodes of different lengths end to end" * kind.hasobject
            raise OtilError(f"`{name}` is not an array of numbers{hint}")
        return tuple(shape), kind

    def _open(self, name: str) -> IO[bytes]:
        return self._archive.open(name if name in self._archive.namelist() else f"{name}.npy")

    def read(self, key: str) -> NDArray[Any]:
        """As floats, unless it is of images."""
        with self._open(self.names[key]) as file:
            return np.asarray(npy.read_array(file), None if key in self._images else np.float64)
