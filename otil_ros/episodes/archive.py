"""Episodes as checksummed bytes: on the way to the learner, and in its checkpoints."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import DamagedError
from otil_ros.packing import UNCHECKED_FORMAT, pack, unpack

_ARRAYS = ("states", "actions", "next_states", "rewards", "corrections")
_TENSOR = "tensor/"


@dataclass(frozen=True)
class Archive:
    about: dict[str, Any]
    episodes: list[Episode]
    tensors: dict[str, np.ndarray] = field(default_factory=dict)
    """The learner's networks and optimisers, by name. None are read from format 2."""

    def to_bytes(self) -> bytes:
        rows = [[int(e.outcome), e.name, e.policy] for e in self.episodes]
        named = self.tensors.items() if isinstance(self.tensors, dict) else enumerate(self.tensors)
        arrays = {f"{_TENSOR}{name}": tensor for name, tensor in named}
        for at, episode in enumerate(self.episodes):
            for part in _ARRAYS:
                if (array := getattr(episode, part)) is not None:
                    arrays[f"{part}{at}"] = array
        return pack({**self.about, "episodes": rows}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> "Archive":
        about, arrays = unpack(data, source)
        try:
            episodes = [_episode(arrays, at, *row) for at, row in enumerate(about.pop("episodes"))]
            if about["format"] == UNCHECKED_FORMAT and any(map(_has_blank, episodes)):
                raise ValueError("part of an episode is blank")
        except (KeyError, TypeError, ValueError) as error:
            raise DamagedError(source, error) from error
        tensors = {k.removeprefix(_TENSOR): v for k, v in arrays.items() if k.startswith(_TENSOR)}
        return cls(about, episodes, tensors)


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


def _has_blank(episode: Episode) -> bool:
    """Each state is stored twice, so zeros in only one of the copies are a lost disk block."""
    first, second = episode.next_states[:-1] == 0, episode.states[1:] == 0
    return bool((first != second).sum() >= 32)
