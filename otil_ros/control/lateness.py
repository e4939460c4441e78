"""Notices state that arrives later than it did, by its own stamps."""

import math
from dataclasses import dataclass

LATE = 0.25  # Seconds; or the entry's `max_age`, or 2.5 of its periods, if that is longer.
SLOWEST = 3.0  # The most that a slow topic's period adds to that.
DRIFT = 1e-3  # Two clocks may drift apart by this many seconds in a second.
STEADY = 10.0  # An offset that has held for these seconds is the clocks', and not a delay.


@dataclass
class _Sender:
    stamp: float
    heard: float
    offset: float
    """The least by which its stamps have been behind our clock."""
    period: float = math.inf
    """Infinite while its stamp has never changed, and so means nothing."""
    steady: tuple[float, float] = (0.0, 0.0)
    """Since when its offset has been about the same, and that offset."""


class LatenessWatch:
    """One state topic. The sender's clock may differ from ours by any constant.

    A delay that has always been there looks like such a constant. The robot then seems not to
    follow, which stops it too.
    """

    def __init__(self, topic: str, max_age: float | None) -> None:
        self._topic, self._max_age = topic, max_age or 0.0
        self._senders: dict[bytes, _Sender] = {}

    def hear(self, stamp: float, now: float, part: bytes = b"") -> None:
        """`part` tells apart messages with different readings, which may have different clocks."""
        if not stamp or self._max_age == math.inf:
            self._senders.pop(part, None)
            return
        offset = now - stamp
        sender = self._senders.setdefault(part, _Sender(stamp, now, offset, steady=(now, offset)))
        if math.isinf(sender.period):
            sender.offset = offset
        if stamp > sender.stamp:
            sender.period = min(stamp - sender.stamp, 1.1 * sender.period)
        sender.offset = min(sender.offset + DRIFT * (now - sender.heard), offset)
        sender.stamp, sender.heard = stamp, now
        if abs(offset - sender.steady[1]) > LATE:
            sender.steady = now, offset
        elif now - sender.steady[0] > STEADY and self._is_late(sender):
            sender.offset = offset

    def _is_late(self, sender: _Sender) -> bool:
        allowed = max(LATE, self._max_age, min(2.5 * sender.period, SLOWEST))
        return sender.heard - sender.stamp - sender.offset > allowed

    def problem(self, now: float) -> str | None:
        for sender in self._senders.values():
            if now - sender.heard < SLOWEST and self._is_late(sender):
                return (
                    f"{self._topic} comes {sender.heard - sender.stamp - sender.offset:.2f} s "
                    "later than it did, by its stamps; if those are simulated, set use_sim_time"
                )
        return None

    @property
    def offset(self) -> float | None:
        """How far the newest stamp was behind our clock when it came; None with no stamps."""
        newest = max(self._senders.values(), key=lambda each: each.heard, default=None)
        return None if newest is None else newest.heard - newest.stamp

    def forget(self) -> None:
        """Our clock has jumped, or the sender is another."""
        self._senders.clear()
