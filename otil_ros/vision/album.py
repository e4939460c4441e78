"""Keeps the frames of demos while they are read, so that each step can be shown its own."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.robot.signals.camera import WIDTH
from otil_ros.vision.frames import Frame, decode, from_jpeg, shrunk, to_jpeg

_UNIT = 2.0**-40  # So small that a frame's number is never taken for motion.


class Album:
    """Takes an encoder's place. A camera's first number then says which frame was read.

    The frames wait in a temporary file as JPEG, `width` pixels wide or else as they came.
    """

    def __init__(self, width: int | None = None) -> None:
        self._width, self._file = width, tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._ends = [0]
        self.sizes: dict[str, tuple[int, int]] = {}
        """Each camera's own width and height."""

    def close(self) -> None:
        self._file.close()

    def reader(self, key: str) -> Callable[[Any], Floats]:
        def read(message: Any) -> Floats:
            frame = decode(message)
            self.sizes.setdefault(key, (frame.shape[1], frame.shape[0]))
            data = to_jpeg(shrunk(frame, self._width or frame.shape[1]), 98)
            self._ends.append(self._ends[-1] + self._file.write(data.tobytes()))
            return np.pad([(len(self._ends) - 2) * _UNIT], (0, WIDTH - 1))

        return read

    @staticmethod
    def numbers(column: Floats) -> Indices:
        """The frames that a camera's first number stands for, in some states."""
        return np.rint(column / _UNIT).astype(np.intp)

    def __getitem__(self, number: int) -> Frame:
        start, end = self._ends[number : number + 2]
        return from_jpeg(np.frombuffer(os.pread(self._file.fileno(), end - start, start), np.uint8))
