"""What a topic's stamps say of when its messages were made, and of which came promptly."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.bags.feed import Feed
from otil_ros.errors import OtilError
from otil_ros.robot.clock import FASTEST

FEWEST = 10  # Messages, for their stamps to be a clock.
GLANCE, CLOSE_LOOK = 12, 20_000  # How many stamps are read at first, and if arrivals are uneven.
EVEN = 0.003  # Seconds of jitter that are left as they are.
STEP, JUMP = 0.1, 1.0  # Seconds by which a clock may step unnoticed; and forwards, within a take.
DRIFT = 0.02  # The share by which two clocks may differ in pace, and both keep real time.
TAIL = 0.5  # Seconds at the end of a topic.
LATCHED = 3  # So many messages at the start may be left over from long ago.


def read_stamps(feed: Feed) -> Floats | None:
    """A stamp for each message. `feed.times` itself, if the stamps add nothing to that."""
    count, times = len(feed.times), feed.times
    if feed.stamp is None or count < FEWEST:
        return None
    found: dict[int, int] = {}

    def look(picks: Indices) -> tuple[Indices, Floats]:
        assert feed.stamp
        for at in picks.tolist():
            with suppress(OtilError):
                if at not in found and (stamp := feed.stamp(feed.fetch(at))):
                    found[at] = stamp
        known = np.array(sorted(found), np.intp)
        stamps = np.array([found[at] for at in known.tolist()], np.int64)
        return known, (stamps - stamps[len(stamps) // 2 :][:1]) / 1e9

    known, stamps = look(np.linspace(0, count - 1, min(GLANCE, count)).astype(np.intp))
    if len(known) < min(GLANCE, count) / 2 or not np.ptp(stamps):
        return None
    is_even = np.diff(times).max() < np.ptp(times) / (count - 1) + EVEN
    if is_even and np.ptp(times[known] - stamps) < EVEN:
        return times
    known, stamps = look(np.linspace(0, count - 1, min(CLOSE_LOOK, count)).astype(np.intp))
    period = float(np.median(np.diff(stamps) / np.diff(known)))
    uneven = np.flatnonzero(np.abs(np.diff(stamps) - period * np.diff(known)) > STEP / 4)
    known, stamps = look(
        np.concatenate([known[:0], *(np.arange(*known[at : at + 2]) for at in uneven)])
    )
    return extended(np.arange(count, dtype=float), known, stamps, period)


def extended(at: Floats, known: Floats | Indices, values: Floats, slope: float) -> Floats:
    """Interpolate, and go on at `slope` past either end."""
    inside = np.clip(at, known[0], known[-1])
    return np.asarray(np.interp(inside, known, values) + (at - inside) * slope)


@dataclass(frozen=True)
class Clock:
    """A publisher's clock, as the recorder saw it."""

    made: Floats
    """When each message was made, with the clock's jumps closed up."""
    received: Floats
    prompt: Mask
    """The messages that were not held up on their way, which tie the two clocks together."""
    jumps: Mask
    """The messages just after a jump."""
    is_coarse: bool
    """Whether many messages share each stamp, as under a slow /clock."""

    @property
    def pace(self) -> float:
        made, received = self.made[self.prompt], self.received[self.prompt]
        return float(np.ptp(made) / np.ptp(received)) if np.ptp(received) else 1.0

    def undelayed(self) -> Floats:
        """When each message would have been received, had it come promptly."""
        if self.is_coarse:
            return self.received
        return extended(
            self.made, self.made[self.prompt], self.received[self.prompt], 1 / self.pace
        )


def clock_of(feed: Feed) -> Clock | None:
    """None if the stamps are of no use, as when several publishers each have their own clock."""
    if feed.stamps is None:
        return None
    received, stamps = _without_strays(feed.times.copy(), feed.stamps.copy())
    wall, passed = np.diff(received), np.diff(stamps)
    wild = (passed < -STEP) | (passed > FASTEST * wall + JUMP)
    pace = passed[~wild].sum() / max(wall[~wild].sum(), 1e-9)
    # A gap in the stamps is a step of the clock only if messages then come sooner than ever.
    lag, excess = received - stamps, passed - max(pace, 1) * wall
    is_sooner = lag[1:] < np.minimum.accumulate(lag)[:-1] - STEP
    usual = np.median(passed[passed > 0]) if (passed > 0).any() else 0
    stepped = (passed < -STEP) | (is_sooner & (excess > STEP) & (passed > 3 * usual))
    if stepped.sum() > max(0.02 * len(passed), 1) or pace <= 0:
        return None
    jumps = np.append(False, stepped & ((passed < 0) | (excess > JUMP)))
    bridged = np.where(stepped, np.maximum(wall * min(pace, 1), 1e-6), passed)
    made = received[0] + np.append(0, bridged.cumsum())
    is_new = made > np.append(-np.inf, np.maximum.accumulate(made)[:-1])
    prompt = (_prompt(received, made, is_new, pace) | jumps | np.roll(jumps, -1)) & is_new
    if not prompt.any():
        return None
    return Clock(made, received, prompt, jumps, bool((passed == 0).mean() > 0.6 and usual > 0.015))


def _prompt(received: Floats, made: Floats, is_new: Mask, pace: float) -> Mask:
    """A message was held up if later ones caught up faster than the clock can run."""
    is_last = made > made[-1] - TAIL
    for _ in range(2):  # A backlog at either end skews the first guess of the pace.
        slack = (1.5 * pace if pace > 1.05 else 1 + DRIFT) * received - made
        prompt = (slack <= np.minimum.accumulate(slack[::-1])[::-1]) & is_new
        sure = np.flatnonzero(prompt & ~is_last)
        if len(sure) < 2 or not np.ptp(received[sure]):
            return np.asarray(prompt)
        pace = np.ptp(made[sure]) / np.ptp(received[sure])
    if abs(pace - 1) < 0.05:  # Nothing comes after the last ones, to show that they were late.
        lag = received - made
        prompt &= ~is_last | (lag - lag[sure[-1]] <= DRIFT * (made - made[sure[-1]]))
    return np.asarray(prompt)


def _without_strays(received: Floats, stamps: Floats) -> tuple[Floats, Floats]:
    """A message with a stamp from another time, such as a latched one, goes with the next."""
    before, own, after = stamps[:-2], stamps[1:-1], stamps[2:]
    strays = ((own < before - STEP) | (own > after + STEP)) & (after >= before)
    own[strays] = after[strays]
    usual = np.median(np.diff(stamps))
    for at in range(LATCHED):
        passed, wall = stamps[at + 1] - stamps[at], received[at + 1] - received[at]
        if abs(passed - wall) > 2 * STEP and not 0 <= passed <= 5 * usual:
            stamps[: at + 1], received[: at + 1] = stamps[at + 1], received[at + 1]
    return received, stamps
