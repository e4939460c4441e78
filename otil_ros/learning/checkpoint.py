"""What a run needs to carry on: the networks, and the experience since the last checkpoint."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from otil_ros.demos.episode import Episode, Outcome
from otil_ros.errors import OtilError

FORMAT = 1
_PARTS = ("states", "actions", "next_states", "rewards")


@dataclass(frozen=True)
class Checkpoint:
    about: dict[str, Any]
    tensors: list[np.ndarray]
    episodes: list[Episode]

    def to_bytes(self) -> bytes:
        about = {
            **self.about,
            "format": FORMAT,
            "tensors": len(self.tensors),
            "outcomes": [int(episode.outcome) for episode in self.episodes],
        }
        arrays = {f"tensor{at}": tensor for at, tensor in enumerate(self.tensors)}
        for at, episode in enumerate(self.episodes):
            arrays |= {
                f"{part}{at}": np.ascontiguousarray(getattr(episode, part)) for part in _PARTS
            }
        return safetensors.numpy.save(arrays, {"about": json.dumps(about)})

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["about"])
                if about["format"] != FORMAT:
                    raise ValueError(
                        f"its format is {about['format']}, and this version reads {FORMAT}"
                    )
                tensors = [file.get_tensor(f"tensor{at}") for at in range(about["tensors"])]
                episodes = [
                    Episode(
                        **{part: file.get_tensor(f"{part}{at}") for part in _PARTS},
                        outcome=Outcome(outcome),
                    )
                    for at, outcome in enumerate(about["outcomes"])
                ]
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise OtilError(f"{path} cannot be resumed from: {error}") from error
        return cls(about, tensors, episodes)
