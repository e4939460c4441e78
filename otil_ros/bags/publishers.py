"""Finds a second publisher of the same joints. A bag does not say who sent a message."""

import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.bags.feed import Feed
from otil_ros.errors import OtilError
from otil_ros.robot.conflict import JUMP
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.layout import Layout
from otil_ros.robot.turns import whole_turns

GLANCE = 3  # Successive messages that are looked at, for publishers that take turns.
SOON = 0.25  # Seconds within which no joint goes far and comes back.
STRAYS = 0.02  # Up to this share of messages are strays. More are another publisher's.


def zigzags(times: Floats, table: Floats) -> Mask:
    """The rows at which a column jumps and at once comes back. NaN stands for no value."""
    found = np.zeros(len(table), bool)
    least = max(JUMP, JUMP * np.nan_to_num(np.abs(table)).max(initial=0))
    if (np.abs(np.diff(table, 2, axis=0)) < least).all():
        return found
    for column in table.T:
        rows = np.flatnonzero(~np.isnan(column))
        if len(rows) < 3:
            continue
        values = column[rows]
        gaps = np.array([values[1:-1] - values[:-2], values[2:] - values[:-2]])
        jump, back = np.abs(gaps - whole_turns(gaps))
        is_far = jump > max(least, 20 * np.median(np.minimum(jump, back)))
        is_soon = times[rows[2:]] - times[rows[:-2]] <= SOON
        found[rows[1:-1]] |= is_far & is_soon & (back < jump / 4)
    return found


def looks_mixed(times: Floats, joints: Floats) -> bool:
    """Whether sampled joints jump, or never move at all, as those of a second publisher would."""
    kinks = np.abs(np.diff(joints, 2, axis=0))
    if not kinks.size:
        return False
    is_unbroken = (times[2:] - times[:-2] < 2.5 * np.diff(times).min())[:, None]
    largest = (kinks * is_unbroken).max()
    has_jump = largest > 10 * JUMP and largest > 20 * np.median(kinks.max(axis=1))
    return bool(has_jump or (joints == joints[0]).all() or zigzags(times, joints).any())


def joint_positions(layout: Layout) -> Mask:
    """Among the readings."""
    found = np.array([bool(c.joint) and c.kind is Kind.POSITION for c in layout.coordinates])
    found[layout.sensed :] = False
    return found


def keep_one_publisher(feed: Feed, layout: Layout, is_suspect: bool) -> list[str]:
    """Leave out the messages that are not the driver's, or refuse if it is not clear which are."""
    columns, count = joint_positions(layout)[feed.places], len(feed.times)
    if not columns.any():
        return []

    def look(rows: range) -> tuple[Floats, Floats]:
        return feed.times[rows], np.array([feed.peek(at)[columns] for at in rows])

    middle = range(count // 2, min(count // 2 + GLANCE, count))
    if not is_suspect and not zigzags(*look(middle)).any():
        return []
    times, table = look(range(count))
    if not (odd := zigzags(times, table)).any():
        return []
    constant = _constant_publisher(times, table, odd)
    if constant is None and odd.sum() > max(STRAYS * count, 2):
        at = int(odd.argmax())
        gaps = np.nan_to_num(np.abs(table[at] - table[at - 1]))
        label = layout.coordinates[feed.places[columns][gaps.argmax()]].label
        both = " and ".join(f"{value:.3g}" for value in table[at - 1 : at + 1, gaps.argmax()])
        raise OtilError(
            f"two publishers of {feed.channels[0].topic} disagree: {label} is both {both}; "
            "stop the one that is not the driver, and record again"
        )
    dropped = odd if constant is None else constant
    feed.keep(np.flatnonzero(~dropped))
    why = "jump away and back" if constant is None else "are a second publisher's, and never change"
    return [f"{dropped.sum()} message(s) on {feed.channels[0].topic} {why}: they were left out"]


def _constant_publisher(times: Floats, table: Floats, odd: Mask) -> Mask | None:
    """The messages of a node that repeats one pose, as joint_state_publisher does by default."""
    rows = np.nan_to_num(table, nan=np.inf)
    poses, counts = np.unique(rows[odd | np.roll(odd, 1)], axis=0, return_counts=True)
    likeliest = [poses[at] for at in np.argsort(-counts)[:2] if counts[at] > 2]
    for pose in sorted(likeliest, key=np.count_nonzero):
        theirs = (rows == pose).all(axis=1)
        ours = np.flatnonzero(~theirs)
        if len(ours) < 3 or zigzags(times[ours], table[ours]).any():
            continue
        # The robot may itself rest at that pose, and then sends nothing else.
        after = np.searchsorted(ours, np.arange(len(times)))
        sides = ours[np.clip([after - 1, after], 0, len(ours) - 1)]
        is_near = ~(np.abs(table[sides] - table) > JUMP).any(axis=(0, 2))
        is_alone = (np.ptp(times[sides], axis=0) > SOON / 2) | (sides[0] == sides[1])
        return np.asarray(theirs & ~(is_near & is_alone))
    return None
