"""Sensors that are slower than the robot file's `rate`, such as most lidars."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout
from otil_ros.vision.binding import cameras

SLOW = 0.9  # The share of `rate` below which ticks often find no new message.


def slow_topics(layout: Layout, episodes: Sequence[Episode]) -> dict[str, float]:
    """The rates at which the bags had them. A camera's lag is found with its place instead."""
    heard = defaultdict(list)
    for each in episodes:
        for key, rate in each.timeline.rates.items() if each.timeline else ():
            heard[key].append(rate)
    keys = {spec.key for spec in layout.robot.state} - cameras(layout).keys()
    rates = {key: float(np.median(own)) for key, own in heard.items() if key in keys}
    return {key: rate for key, rate in rates.items() if 0 < rate < SLOW * layout.robot.rate}


class Pace:
    """Tells at which of an episode's ticks each topic has a new message."""

    def __init__(self, rates: Mapping[str, float], rng: np.random.Generator) -> None:
        self._rates, self._offsets = rates, {key: rng.random() for key in rates}
        self._counts: dict[str, int] = {}

    def has_news(self, key: str, now: float) -> bool:
        if key not in self._rates:
            return True
        before = self._counts.get(key)
        self._counts[key] = int(now * self._rates[key] + self._offsets[key])
        return self._counts[key] != before
