"""Puts each message of a bag on the robot's clock, by the best evidence that the bag has."""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.bags.feed import SELDOM, Feed
from otil_ros.bags.rewinds import undo_rewinds
from otil_ros.bags.stamps import Clock, clock_of, extended, read_stamps

BREAK = 5.0  # Seconds of hole that end an episode. A jump of the robot's clock counts as one.
TOGETHER = 0.0009  # Messages that are received within these seconds came in one burst.
STREAM = 0.25  # Bursts are spread out only on a topic whose usual period is shorter than this.


def retime(feeds: list[Feed], sim_clock: Feed | None) -> list[str]:
    """Move the feeds' times, and say what was amiss.

    The recorder's own clock is mended first, and then each topic's delays are taken out. The
    busiest state topic that has stamps tells the robot's time, or else /clock does.
    """
    everything = [feed for feed in (*feeds, sim_clock) if feed and len(feed.times)]
    for feed in everything:
        feed.stamps = read_stamps(feed)
    punctual = {feed for feed in everything if feed.stamps is feed.times}
    notes = undo_rewinds(everything, punctual)
    if notes:
        punctual = set()
    clocks = {feed: None if feed in punctual else clock_of(feed) for feed in everything}
    states = sorted((feed for feed in everything if feed.is_state), key=lambda f: -len(f.times))
    timekeepers = [
        clocks[feed]
        for feed in (*states, sim_clock)
        if feed in clocks and (feed in punctual or clocks[feed])
        if len(feed.times) > 2 * SELDOM * np.ptp(states[0].times) or feed is states[0]
    ]
    master = timekeepers[0] if timekeepers else None
    for feed in everything:
        clock = clocks[feed]
        times = feed.times if feed in punctual else clock.undelayed() if clock else _spread(feed)
        feed.stamps = None
        feed.move(_robot_time(times, master) if master else times)
    if master and master.jumps.any():
        notes.append(f"its clock jumps {master.jumps.sum()} time(s), and an episode ends there")
    if master and abs(master.pace - 1) > 0.02:
        notes.append(f"timed by its headers, whose clock ran at {master.pace:.2f} of real time")
    return notes


def _robot_time(received: Floats, master: Clock) -> Floats:
    made = master.made + 2 * BREAK * master.jumps.cumsum()
    return extended(received, master.received[master.prompt], made[master.prompt], master.pace)


def _spread(feed: Feed) -> Floats:
    """With no stamps: the messages of a burst were sent evenly, over the silence before it."""
    times = feed.times
    is_last = np.append(np.diff(times) > max(TOGETHER, min(feed.period / 4, 0.005)), True)
    lasts = np.flatnonzero(is_last)
    if len(lasts) == len(times) or len(lasts) < 4:
        return times
    sizes = np.diff(lasts, prepend=-1)
    periods = np.diff(times[lasts], prepend=-np.inf) / sizes
    if (usual := np.median(periods)) > STREAM:
        return times
    ends = times[lasts]
    if sizes[-2] > 2 and periods[-1] * sizes[-1] < 1.5 * usual * sizes[-2]:
        # The topic may have stopped well before its last burst came.
        periods[-1] = min(periods[-1], usual)
        ends[-1] = ends[-2] + sizes[-1] * periods[-1]
    periods = np.where(periods <= 1.5 * usual, periods, usual)
    later = np.repeat(lasts, sizes) - np.arange(len(times))
    return np.minimum(times, np.repeat(ends, sizes) - later * np.repeat(periods, sizes))
