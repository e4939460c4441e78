"""`.npz` demos whose observations are images."""

import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from otil_ros.errors import OtilError


def _has_images(shape: tuple[int, ...], dtype: object, is_flat: bool) -> bool:
    """Grey frames need the flat layout, since they have the shape of episodes of vectors."""
    is_colour = len(shape) in (4, 5) and shape[-1] in (1, 3)
    return dtype == np.uint8 and (is_colour or (is_flat and len(shape) == 3))


def fit_screen(path: Path, limit: int) -> bytes | None:
    """An encoder for a file, if it has images. A file at fault is left to its reader."""
    with suppress(zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError):
        with zipfile.ZipFile(path) as archive, archive.open("observations.npy") as file:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            is_flat = bool({"terminals.npy", "timeouts.npy"} & set(archive.namelist()))
            if _has_images(shape, dtype, is_flat) and np.prod(shape) <= limit:
                from otil_ros.vision.screen import Screen

                file.seek(0)
                frames = np.lib.format.read_array(file)
                return Screen.fit(np.concatenate(frames) if len(shape) == 5 else frames).to_bytes()
    return None


def encoded(
    file: Mapping[str, np.ndarray], keys: tuple[str, ...], encoder: bytes | None
) -> dict[str, np.ndarray]:
    """The arrays of a file that are among `keys`, as floats, with vectors in place of images."""
    arrays = {key: file[key] for key in keys if key in file}
    frames = arrays.get("observations", np.empty(0))
    marks = [arrays[key].ravel() != 0 for key in ("terminals", "timeouts") if key in arrays]
    if _has_images(frames.shape, frames.dtype, bool(marks)):
        if encoder is None:
            raise OtilError("it has images, and the first demos do not")
        from otil_ros.vision.screen import Screen

        screen = Screen.from_bytes(encoder)
        if frames.ndim == 5:
            arrays["observations"] = np.array([screen.encode(each) for each in frames])
        else:
            cuts = np.flatnonzero(np.any(marks, axis=0)[:-1]) + 1 if marks else np.empty(0, int)
            parts, finals = np.split(frames, cuts), file.get("final_observations")
            if "next_observations" in arrays:
                finals = arrays.pop("next_observations")[np.append(cuts, 0) - 1]
            lasts = [part[-1] for part in parts] if finals is None else finals
            vectors = []
            for part, last in zip(parts, lasts, strict=True):
                vectors.append(np.array(list(map(screen.reader(), [*part, last]))))
            arrays["observations"] = np.vstack([each[:-1] for each in vectors])
            if marks and len(marks[0]) == len(frames):
                arrays["next_observations"] = np.vstack([each[1:] for each in vectors])
    return {key: array.astype(np.float64, copy=False) for key, array in arrays.items()}
