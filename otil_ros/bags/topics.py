"""A bag as its topics. A message's bytes are read only when they are asked for."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]


@dataclass(frozen=True)
class Topic:
    type: str
    times: Times
    """When each message was received, in nanoseconds."""
    fetch: Callable[[int], bytes]
    """The bytes of the message at an index of `times`. Damage raises an OtilError."""


@dataclass
class Bag:
    topics: dict[str, Topic] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    cut_off: list[str] = field(default_factory=list)
    """The files that end early or are damaged."""

    @property
    def listing(self) -> str:
        return ", ".join(f"{name} ({t.type})" for name, t in sorted(self.topics.items())) or "none"


def joined(parts: list[Topic]) -> Topic:
    """One topic from its parts, in the order of receipt."""
    times = np.concatenate([part.times for part in parts])
    is_sorted = (times[1:] >= times[:-1]).all()
    if is_sorted and len(parts) == 1:
        return parts[0]
    order = np.argsort(times, kind="stable")
    firsts = np.cumsum([0, *(len(part.times) for part in parts)]).tolist()

    def fetch(at: int) -> bytes:
        at = int(order[at])
        part = bisect_right(firsts, at) - 1
        return parts[part].fetch(at - firsts[part])

    return Topic(parts[0].type, times[order], fetch)
