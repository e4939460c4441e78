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
    """The bytes of the message at an index of `times`. Damage raises a DamagedError."""
    where: Callable[[int], tuple[int, ...]] = lambda at: (at,)
    """Sorts the messages of a bag in the order in which they were written."""
    shuffled: bool = False
    """Whether that order may differ from that of `times`."""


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

    def find(at: int) -> tuple[Topic, int]:
        at = int(order[at])
        part = bisect_right(firsts, at) - 1
        return parts[part], at - firsts[part]

    def fetch(at: int) -> bytes:
        part, at = find(at)
        return part.fetch(at)

    def where(at: int) -> tuple[int, ...]:
        part, at = find(at)
        return part.where(at)

    shuffled = not is_sorted or any(part.shuffled for part in parts)
    return Topic(parts[0].type, times[order], fetch, where, shuffled)
