"""Standing still: finding it, and adding it."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from otil_ros.arrays import Floats, Indices
from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout

IDLE_SECONDS = 0.5  # A shorter rest is left as it is.
IDLE_SHARE = 0.01  # At rest, each number stays within this share of its range,
IDLE_NOISE = 0.005  # or a state within this much of its own unit,
SIGMAS = 6  # or within this many times its sensor's noise.


def idle_ends(episode: Episode, layout: Layout) -> tuple[int, int] | None:
    """The idle steps at the start and at the end. None if it is idle throughout."""
    changes = _changes(episode, layout)
    head = _idle_steps(changes, episode.actions, layout)
    tail = _idle_steps(changes[::-1], episode.actions[::-1], layout)
    if head + tail >= len(episode):
        return None
    least = IDLE_SECONDS * layout.robot.rate
    return head * (head > least), tail * (tail > least)


def rests(episode: Episode, layout: Layout, seconds: float) -> Indices:
    """The middle step of each rest of `seconds` or more."""
    width = max(round(seconds * layout.robot.rate), 2)
    if len(episode) <= width:
        return np.empty(0, np.intp)
    changes = _changes(episode, layout)
    travel = sliding_window_view(changes.cumsum(axis=0), width, axis=0)
    is_still = (np.ptp(travel, axis=2) <= _room(changes)).all(axis=1)
    begins, ends = np.flatnonzero(np.diff(is_still, prepend=False, append=False)).reshape(-1, 2).T
    return (begins + ends + width) // 2


def _changes(episode: Episode, layout: Layout) -> Floats:
    """Step by step, so that a jump across a hole is not motion."""
    return (episode.next_states - episode.states)[:, layout.state_is_pose]


def _room(changes: Floats) -> Floats:
    reach = np.ptp(changes.cumsum(axis=0), axis=0)
    # Sensor noise changes from step to step far more than smooth motion does.
    jitter = np.quantile(np.abs(np.diff(changes, axis=0, prepend=0)), 0.25, axis=0) / 0.78
    return np.maximum(IDLE_SHARE * reach, np.maximum(np.minimum(SIGMAS * jitter, 0.02), IDLE_NOISE))


def _idle_steps(changes: Floats, actions: Floats, layout: Layout) -> int:
    moved = (np.abs(changes.cumsum(axis=0)) > _room(changes)).any(axis=1)
    action_room = np.maximum(IDLE_SHARE * np.ptp(actions, axis=0), layout.is_position * IDLE_NOISE)
    moved |= (np.abs(actions - layout.holding(actions[0])) > action_room).any(axis=1)
    return int(moved.argmax()) if moved.any() else len(moved)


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
