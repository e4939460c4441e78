"""One topic of a bag, on its way into the sampler."""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.bags.topics import Topic
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.layout import Channel

SELDOM = 0.5  # Messages for each second. A topic with fewer is no stream.


@dataclass(eq=False)
class Feed:
    key: str
    topic: Topic
    times: Floats
    """Seconds: as they were received, until `timing` puts them on the robot's clock."""
    channels: list[Channel] = field(default_factory=list)
    is_state: bool = False
    stamp: Callable[[bytes], int] | None = None
    """Reads the nanoseconds at which a message says that it was made."""
    stamps: Floats | None = None
    """Those in seconds from any origin, if they are of use."""
    heard: int = 0
    _kept: Indices | None = None

    def fetch(self, at: int) -> bytes:
        return self.topic.fetch(at if self._kept is None else int(self._kept[at]))

    def keep(self, order: Indices) -> None:
        """Put the messages in another order, or leave some out."""
        self._kept = order if self._kept is None else self._kept[order]
        self.times = self.times[order]
        self.stamps = None if self.stamps is None else self.stamps[order]

    def move(self, times: Floats) -> None:
        self.times = times
        if (times[1:] < times[:-1]).any():
            self.keep(np.argsort(times, kind="stable"))

    @property
    def places(self) -> Indices:
        return np.concatenate([np.empty(0, np.intp), *(each.places for each in self.channels)])

    @property
    def period(self) -> float:
        """The usual seconds between its messages; 0 with too few to tell."""
        stride = len(self.times) // 1000 + 1
        gaps = self.times[1::stride] - self.times[:-1:stride]
        return float(np.median(gaps)) if len(gaps) > 1 else 0.0

    def is_seldom(self, seconds: float) -> bool:
        return len(self.times) < max(SELDOM * seconds, 6)

    @property
    def can_peek(self) -> bool:
        """Images are encoded in order, each by the help of the last."""
        return all(each.signal.coordinates[0].kind is not Kind.KEYPOINT for each in self.channels)

    def peek(self, at: int) -> Floats:
        """A message's numbers for `places`, with NaN for those that it does not give."""
        rows = [np.full(len(channel.places), np.nan) for channel in self.channels]
        with suppress(OtilError):
            if rows and self.can_peek:
                message = self.channels[0].signal.kind.decode(self.fetch(at))
                for row, channel in zip(rows, self.channels, strict=True):
                    places, values = channel.signal.read(message)
                    row[places] = values if np.isfinite(values).all() else np.nan
        return np.concatenate([[], *rows])

    def giving(self, place: int, first: int = 0) -> Iterator[tuple[int, Floats]]:
        """The index and numbers of each message from `first` on that gives a place."""
        column = int((self.places == place).argmax())
        for at in range(first, len(self.times)):
            if not np.isnan((values := self.peek(at))[column]):
                yield at, values


def leading_time(data: bytes) -> int:
    """The Time with which a message starts, as one with a header does."""
    if len(data) < 12:
        raise OtilError("it is too short for a stamp")
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return int(seconds * 10**9 + nanoseconds)
