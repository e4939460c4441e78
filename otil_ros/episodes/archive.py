"""Episodes as safetensors bytes: on the way to the learner, and in its checkpoints."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import OtilError

FORMAT = 2
_ARRAYS = ("states", "actions", "next_states", "rewards", "corrections")


@dataclass(frozen=True)
class Archive:
    about: dict[str, Any]
    episodes: list[Episode]
    tensors: list[np.ndarray] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        about = {
            **self.about,
            "format": FORMAT,
            "tensors": len(self.tensors),
            "episodes": [[int(e.outcome), e.name, e.policy] for e in self.episodes],
        }
        arrays = {f"tensor{at}": tensor for at, tensor in enumerate(self.tensors)}
        arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
        for at, episode in enumerate(self.episodes):
            for part in _ARRAYS:
                if (array := getattr(episode, part)) is not None:
                    arrays[f"{part}{at}"] = np.ascontiguousarray(array)
        return safetensors.numpy.save(arrays)

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> "Archive":
        try:
            arrays = safetensors.numpy.load(data)
            about = json.loads(arrays["about"].tobytes())
            if about["format"] != FORMAT:
                raise ValueError(
                    f"its format is {about['format']}, and this version reads {FORMAT}"
                )
            episodes = [_episode(arrays, at, *row) for at, row in enumerate(about["episodes"])]
            return cls(about, episodes, [arrays[f"tensor{at}"] for at in range(about["tensors"])])
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise OtilError(f"{source} cannot be read: {error}") from error


def _episode(
    arrays: dict[str, np.ndarray], at: int, outcome: int, name: str, policy: int | None
) -> Episode:
    parts: dict[str, Any] = {p: arrays[f"{p}{at}"] for p in _ARRAYS if f"{p}{at}" in arrays}
    episode = Episode(**parts, outcome=Outcome(outcome), name=name, policy=policy)
    if not len(episode) or any(len(part) != len(episode) for part in parts.values()):
        raise ValueError("an episode has a step missing")
    if not all(np.isfinite(part).all() for part in parts.values()):
        raise ValueError("an episode has a NaN")
    return episode
