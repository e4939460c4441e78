"""The first stages of a pretrained network, as ONNX, so that running them needs no torch."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.vision.frames import Frame

DEFAULT = "timm/resnet18.a1_in1k"
SIDE = 56
"""Of the square crops that it takes; a whole number of most transformers' patches."""


class Backbone:
    def __init__(self, model: bytes) -> None:
        self.model = model

    @classmethod
    def named(cls, name: str) -> "Backbone":
        """A folder's model, or the model hub's, which is exported once and then kept."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            return cls(_exported(str(folder)))
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        path = home / "otil_ros" / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.onnx"
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            (partial := path.with_suffix(f".{os.getpid()}")).write_bytes(_exported(name))
            partial.rename(path)
        return cls(path.read_bytes())

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])

    def __call__(self, crop: Frame) -> Floats:
        """Features of length 1."""
        pixels = crop.transpose(2, 0, 1)[None].astype(np.float32) / 255
        features = self._session.run(None, {"pixels": pixels})[0].ravel().astype(np.float64)
        return np.asarray(features / max(np.linalg.norm(features), 1e-9))


def _exported(name: str) -> bytes:
    try:
        from otil_ros.vision.export import export

        return export(name)
    except ImportError as error:
        raise OtilError(
            f"the backbone {name} needs {error.name}: `pip install {error.name}`, or fit the "
            "encoder on a workstation and use that run"
        ) from error
