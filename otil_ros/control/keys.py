"""What the keys of a keyboard mean for a robot."""

import numpy as np

from otil_ros.arrays import Floats

HOLD = 0.2  # A terminal reports no release, so a key counts for this long after its last repeat.
PAIRS = ["qa", "ws", "ed", "rf", "tg", "yh", "uj", "ik", "ol"]
ARROWS = {"\x1b[A": (0, 1), "\x1b[B": (0, -1), "\x1b[D": (-1, 1), "\x1b[C": (-1, -1)}
SHARES = [0.1, 0.25, 0.5, 0.75, 1.0]


class Keys:
    """A pair of keys raises and lowers each of the named controls."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._direction = np.zeros(len(names))
        self._pressed = -np.inf
        self._first, self._gear = 0, 2

    @property
    def share(self) -> float:
        """How much of the limits on speed to use."""
        return SHARES[self._gear]

    @property
    def legend(self) -> list[str]:
        names = self._names[self._first :]
        lines = [f"{' / '.join(pair)}   {name}" for pair, name in zip(PAIRS, names, strict=False)]
        return [
            *lines,
            "Hold a key to move. A capital keeps the last motion going too.",
            "Up and down also move the first of these, and left and right the last.",
            *["Tab: the other coordinates"] * (len(self._direction) > len(PAIRS)),
            f"+ / -: speed, now {self.share:.0%} of the limits.  Space: stop",
        ]

    def press(self, key: str, now: float) -> bool:
        """Returns whether the legend has changed. Any key that moves nothing is a stop."""
        meanings = dict(ARROWS)
        for at, pair in zip(range(self._first, len(self._direction)), PAIRS, strict=False):
            meanings |= {pair[0]: (at, 1), pair[1]: (at, -1)}
        meaning = meanings.get(key) or meanings.get(key.lower())
        if not (key.isupper() and len(key) == 1 and self.are_held(now)):
            self._direction[:] = 0
        self._pressed = now if meaning else -np.inf
        if meaning:
            self._direction[meaning[0]] = meaning[1]
        elif key in "+=-":
            self._gear = min(max(self._gear + (-1 if key == "-" else 1), 0), len(SHARES) - 1)
        elif key == "\t":
            self._first += len(PAIRS)
            self._first *= self._first < len(self._direction)
        return key in "+=-\t"

    def are_held(self, now: float) -> bool:
        return now - self._pressed < HOLD

    def direction(self, now: float) -> Floats:
        return self._direction * self.are_held(now)
