"""`.npz` demos whose observations are images."""

import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from otil_ros.arrays import Floats
from otil_ros.demos.npz_arrays import Arrays
from otil_ros.errors import OtilError


def fit_screen(path: Path) -> bytes | None:
    """An encoder for a file, if it has images. A file at fault is left to its reader."""
    with (
        suppress(zipfile.BadZipFile, zlib.error, ValueError, EOFError),
        zipfile.ZipFile(path) as file,
    ):
        if (arrays := Arrays(file)).frame:
            from otil_ros.vision.screen import Screen

            return Screen.fit(arrays.read("observations").reshape(-1, *arrays.frame)).to_bytes()
    return None


def encoder_of(screen: bytes | None) -> Callable[[NDArray[Any]], Floats]:
    """A function from the frames of one episode to its vectors."""
    if screen is None:
        raise OtilError("it has images, and the first demos do not")
    from otil_ros.vision.screen import Screen

    return Screen.from_bytes(screen).encode
