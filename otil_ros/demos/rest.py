"""Standing still: finding it, and adding it."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout

IDLE_SECONDS = 0.5  # A shorter rest is left as it is.
IDLE_SHARE = 0.001  # At rest, each number stays within this share of its range,
IDLE_FLOOR = 0.0003  # or within this much of its own unit,
SIGMAS, MOST_NOISE = 6, 0.02  # or within this many times its noise, up to this much of its unit.
DEAD_ZONE = 0.01  # The share of a velocity command's range that a joystick gives at rest.


def idle_ends(episode: Episode, layout: Layout) -> tuple[int, int] | None:
    """The idle steps at the start and at the end. None if it is idle throughout."""
    least = IDLE_SECONDS * layout.robot.rate
    width, count = max(round(least), 1), len(episode)
    moves = _moves(episode, layout)
    ends = np.abs([moves[:width].sum(axis=0), moves[-width:].sum(axis=0)])
    if (ends > 1.3 * _bounded(np.inf, moves)).any(axis=1).all():  # No noise is as large as that.
        return 0, 0
    turns, pushes = _turns(episode, layout), np.flatnonzero(_driven(episode, layout))

    def idle(changes: Floats) -> tuple[int, int]:
        if not changes.any():
            return count, count
        scales = width, _leeway(changes), _noise(changes)
        return _idle_steps(changes, *scales), _idle_steps(changes[::-1], *scales)

    (head, tail), (early, late) = idle(moves), idle(turns)
    if len(pushes):
        head, tail = min(head, int(pushes[0])), min(tail, count - 1 - int(pushes[-1]))
    # A command that moves nothing, as of a suction cup, keeps a moment on either side.
    head = min(head, early if early >= head else max(early - 1, 0))
    tail = min(tail, late if late >= tail - 1 else max(late - width, 0))
    if head + tail >= count:
        return None
    return head * (head > least), tail * (tail > least)


def trimmed(episode: Episode, layout: Layout) -> tuple[slice, list[str]]:
    """The steps that are left without the idle ends, and notes on those."""
    head, tail = idle_ends(episode, layout) or (0, 0)
    notes = [
        f"{steps / layout.robot.rate:.1f} s of idle time trimmed from the {end}"
        for steps, end in ((head, "start"), (tail, "end"))
        if steps
    ]
    return slice(head, len(episode) - tail), notes


def rests(episode: Episode, layout: Layout, seconds: float) -> Indices:
    """The middle step of each rest of `seconds` or more."""
    width = max(round(seconds * layout.robot.rate), 2)
    if len(episode) <= width:
        return np.empty(0, np.intp)
    changes = np.hstack([_moves(episode, layout), _turns(episode, layout)])
    travel = sliding_window_view(changes.cumsum(axis=0), width, axis=0)
    is_still = (np.ptp(travel, axis=2) <= 2 * room(changes)).all(axis=1)
    begins, ends = np.flatnonzero(np.diff(is_still, prepend=False, append=False)).reshape(-1, 2).T
    return (begins + ends + width) // 2


def _moves(episode: Episode, layout: Layout) -> Floats:
    """Step by step, so that a jump across a hole is not motion."""
    return (episode.next_states - episode.states)[:, layout.state_is_pose]


def _turns(episode: Episode, layout: Layout) -> Floats:
    """How the position commands change."""
    targets = episode.actions[:, layout.is_position[: episode.actions.shape[1]]]
    return np.diff(targets, axis=0, prepend=targets[:1])


def _driven(episode: Episode, layout: Layout) -> Mask:
    """The steps at which a velocity or effort command is not a stop."""
    if not episode.actions.size:
        return np.zeros(len(episode), bool)
    pushes = np.abs(episode.actions - layout.stop)[:, ~layout.is_position]
    return np.asarray((pushes > DEAD_ZONE * pushes.max(axis=0)).any(axis=1))


def _noise(changes: Floats) -> Floats:
    """Each number's deviation. Noise has far larger third differences than smooth motion does."""
    if len(changes) < 5:
        return np.zeros(changes.shape[1])
    thirds = np.sort(np.abs(np.diff(changes, 2, axis=0)), axis=0)
    return np.asarray(thirds[len(thirds) // 4] / 1.425)


def _leeway(changes: Floats) -> Floats:
    """How far a number may stray at rest, apart from noise: it drifts, and an encoder flickers."""
    sizes = np.where(changes == 0, np.inf, np.abs(changes))
    count = sizes.min(axis=0)
    is_count = sizes < 1.01 * count
    both_ways = np.minimum((is_count & (changes > 0)).sum(0), (is_count & (changes < 0)).sum(0))
    reach = np.ptp(changes.cumsum(axis=0), axis=0)
    flickers = (both_ways > 1) & (count <= np.maximum(MOST_NOISE / 2, 0.005 * reach))
    return np.maximum(np.where(flickers, 2.5 * count, IDLE_FLOOR), IDLE_SHARE * reach)


def room(changes: Floats) -> Floats:
    """How far each number may stray at rest."""
    return np.maximum(_leeway(changes), _bounded(SIGMAS * _noise(changes), changes))


def _bounded(noise: Floats | float, changes: Floats) -> Floats:
    return np.minimum(noise, np.maximum(MOST_NOISE, 0.01 * np.ptp(changes.cumsum(axis=0), axis=0)))


def _idle_steps(changes: Floats, width: int, leeway: Floats, sigma: Floats) -> int:
    """The steps before the first motion, which shows at once or in the mean of `width` steps."""
    travel = np.vstack([np.zeros(changes.shape[1]), changes.cumsum(axis=0)])
    if len(changes) >= 8:  # In a demo that seldom rests, uneven motion passes for noise.
        sigma = np.minimum(sigma, np.diff(changes[: max(width, 8)], axis=0).std(axis=0))
    noise = _bounded(SIGMAS * sigma, changes)
    moved = (np.abs(travel[1:]) > np.maximum(leeway, 1.3 * noise)).any(axis=1)
    idle = int(moved.argmax()) if moved.any() else len(changes)
    if idle > width:
        means = sliding_window_view(travel[: idle + 1], width, axis=0).mean(axis=2)
        slight = np.maximum(leeway, noise * np.sqrt(2 / width))
        if (crept := (np.abs(means - means[0]) > slight).any(axis=1)).any():
            idle = min(idle, int(crept.argmax()) + (0 if noise.any() else width))
    if idle < len(changes):  # Back to where that motion began.
        way = np.sign(changes[idle]) * (np.abs(changes[idle]) > IDLE_FLOOR / 10)
        for _ in range(min(width, idle)):
            if not (changes[idle - 1] * way > np.maximum(noise / 2, IDLE_FLOOR / 10)).any():
                break
            idle -= 1
    return idle


def pad(episode: Episode, layout: Layout) -> Episode:
    """Lengthen an episode to the horizon, with the robot at rest where it ended."""
    missing = layout.robot.steps - len(episode)
    if missing <= 0:
        return episode
    states = np.tile(np.where(layout.state_is_rate, 0.0, episode.next_states[-1]), (missing, 1))
    last = episode.actions[-1]
    actions = np.tile(layout.holding(last) if len(last) else last, (missing, 1))
    return replace(
        episode,
        states=np.vstack([episode.states, states]),
        actions=np.vstack([episode.actions, actions]),
        next_states=np.vstack([episode.next_states, states]),
        rewards=None,
    )
