"""Mends the receive times of a recorder whose clock was set back while it recorded."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.bags.feed import Feed

LEAST, MOST = 0.05, 5  # The seconds of the smallest step back, and how many there may be.


@dataclass(frozen=True)
class _Eras:
    """The stretches between the steps."""

    ranges: Floats
    """The first and last receive time of each."""
    shifts: Floats
    """What puts each on the clock of the first."""
    edges: list[tuple[int, ...]]
    """Where in the bag the messages lie on either side of each step, if its order is true."""


def undo_rewinds(feeds: list[Feed], punctual: set[Feed]) -> list[str]:
    lead = max(feeds, key=lambda feed: (feed.stamps is not None, len(feed.times)))
    eras = None
    if lead.topic.shuffled:
        written = np.array(sorted(range(len(lead.times)), key=lead.topic.where))
        eras = _eras(lead, written, is_written=True)
    if not eras and lead.stamps is not None and lead not in punctual:
        eras = _eras(lead, np.argsort(lead.stamps, kind="stable"), is_written=False)
    if not eras:
        return []
    notes = [f"the recorder's clock stepped back by {eras.shifts[-1]:.2f} s, which was undone"]
    for feed in feeds:
        first, last = eras.ranges.T
        outside = np.maximum(first - feed.times[:, None], feed.times[:, None] - last).clip(0)
        possible = outside <= outside.min(axis=1, keepdims=True) + LEAST
        found = _by_place(feed, eras, outside)
        if found is None:
            found = _by_stamp(feed, eras, possible)
        if found is None:
            found = _by_value(feed, possible)
            if unsure := (possible.sum(axis=1) > 1).sum():
                notes.append(f"{unsure} message(s) on {feed.key} were put in order by their values")
        feed.move(feed.times + eras.shifts[found])
    return notes


def _eras(lead: Feed, order: Indices, is_written: bool) -> _Eras | None:
    times = lead.times[order]
    gaps = np.diff(times)
    backs = np.flatnonzero(gaps < -LEAST)
    parts = np.split(times, backs + 1)
    if not 0 < len(backs) <= MOST or min(map(len, parts)) < 3:
        return None
    ranges = np.array([(part.min(), part.max()) for part in parts])
    if lead.stamps is None:
        passed = np.full(len(backs), np.median(gaps))
        is_second_pass = np.abs(np.diff(ranges, axis=0)).max() < 0.1 * np.ptp(times)
        if is_second_pass or gaps[: backs[0]].max() > -0.9 * gaps[backs[0]]:
            return None
    else:
        stamps = lead.stamps[order]
        passed = np.diff(stamps)[backs]
        lags = np.array([part.min() for part in np.split(times - stamps, backs + 1)])
        goes_on = (passed >= 0) & (passed < max(0.25, 3 * np.median(np.diff(stamps))))
        if not (goes_on & (np.diff(lags) < gaps[backs] / 2)).all():  # Else they only came late.
            return None
    sides = order[np.sort(np.append(backs, backs + 1))].tolist() if is_written else []
    edges = [lead.topic.where(at) for at in sides]
    return _Eras(ranges, np.append(0, np.cumsum(passed - gaps[backs])), edges)


def _by_place(feed: Feed, eras: _Eras, outside: Floats) -> Indices | None:
    if not eras.edges:
        return None
    everyone = range(len(feed.times))
    places = [bisect_right(eras.edges, feed.topic.where(at)) for at in everyone]
    found, is_between = np.divmod(places, 2)
    ends, starts = eras.ranges[found, 1], eras.ranges[found + is_between, 0]
    found += is_between * (np.abs(feed.times - starts) < np.abs(feed.times - ends))
    # A bag that was written one topic after another tells nothing by its order.
    return found if (outside[everyone, found] <= outside.min(axis=1) + 0.25).all() else None


def _by_stamp(feed: Feed, eras: _Eras, possible: Mask) -> Indices | None:
    if feed.stamps is None:
        return None
    lags = (feed.times - feed.stamps)[:, None] + eras.shifts
    # The usual lag is the one that most messages can have.
    tries = np.quantile(lags[possible], np.linspace(0, 1, 21))
    errors = [np.where(possible, np.abs(lags - each), np.inf) for each in tries]
    return np.asarray(min(errors, key=lambda each: each.min(axis=1).sum()).argmin(axis=1))


def _by_value(feed: Feed, possible: Mask) -> Indices:
    """Each message continues the stretch whose last message it is most like."""
    found = possible.argmax(axis=1)
    latest: dict[int, int] = {}

    def distance(first: int, second: int) -> float:
        return float(np.nansum(np.abs(feed.peek(first) - feed.peek(min(second, len(found) - 1)))))

    for at in range(len(found)):
        options = np.flatnonzero(possible[at]).tolist()
        begun = [era for era in options if era in latest]
        if len(options) > 1 and begun:
            found[at] = era = min(begun, key=lambda each: distance(latest[each], at))
            is_stranger = distance(latest[era], at) > distance(latest[era], at + 1)
            if is_stranger and len(begun) < len(options):
                found[at] = next(each for each in options if each not in latest)
        latest[int(found[at])] = at
    return np.asarray(found)
