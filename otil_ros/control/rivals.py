"""Notices commands that another node sends."""

from collections import deque

QUIET = 1.0  # Seconds after another node's last command, until we may send ours.
_HEADER, _PADDING = 4, 8  # The middleware may change the first bytes, and add some.


class RivalWatch:
    """One command topic. Messages do not say who sent them, so it ticks off the echoes of ours."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._unheard: deque[bytes] = deque(maxlen=128)
        self._heard = -QUIET

    def expect(self, data: bytes) -> None:
        """We, or our watchdog, have sent this."""
        self._unheard.append(data[_HEADER:])

    def hear(self, data: bytes, steady: float) -> None:
        body = data[_HEADER:]
        for ours in self._unheard:
            if body.startswith(ours) and len(body) - len(ours) < _PADDING:
                self._unheard.remove(ours)
                return
        self._heard = steady

    def problem(self, steady: float) -> str | None:
        is_recent = steady - self._heard < QUIET
        return f"another node is sending commands to {self._topic}" if is_recent else None
