"""Standing still at the ends of an episode: cutting it off, and adding it."""

from dataclasses import replace

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode
from otil_ros.robot.layout import Layout

IDLE_SECONDS = 0.5  # A shorter rest is left as it is.
IDLE_SHARE = 0.01  # At rest, each number stays within this share of its range,
IDLE_NOISE = 0.005  # or a state within this much of its own unit.


def trim(episode: Episode, layout: Layout) -> Episode:
    """Cut idle time off both ends, and note how much."""
    rate = layout.robot.rate
    changes = episode.next_states - episode.states  # So a jump across a hole is not motion.
    head = _idle_steps(changes, episode.actions, layout)
    tail = _idle_steps(changes[::-1], episode.actions[::-1], layout)
    if head + tail >= len(episode):
        return episode
    head, tail = (steps if steps > IDLE_SECONDS * rate else 0 for steps in (head, tail))
    notes = [
        f"{steps / rate:.1f} s of idle time trimmed from the {end}"
        for steps, end in ((head, "start"), (tail, "end"))
        if steps
    ]
    return replace(episode[head : len(episode) - tail], notes=(*episode.notes, *notes))


def _idle_steps(changes: Floats, actions: Floats, layout: Layout) -> int:
    travel = changes.cumsum(axis=0)
    poses = ~layout.state_is_rate if not layout.state_is_rate.all() else layout.state_is_rate
    state_room = np.maximum(IDLE_SHARE * np.ptp(travel, axis=0), IDLE_NOISE)
    action_room = IDLE_SHARE * np.ptp(actions, axis=0)
    moved = (np.abs(travel) > state_room)[:, poses].any(axis=1)
    moved |= (np.abs(actions - _holding(actions[0], layout)) > action_room).any(axis=1)
    return int(moved.argmax()) if moved.any() else len(moved)


def pad(episode: Episode, layout: Layout) -> Episode:
    """Lengthen an episode to the horizon, with the robot at rest where it ended."""
    missing = layout.robot.steps - len(episode)
    if missing <= 0:
        return episode
    states = np.tile(np.where(layout.state_is_rate, 0.0, episode.next_states[-1]), (missing, 1))
    last = episode.actions[-1]
    actions = np.tile(_holding(last, layout) if len(last) else last, (missing, 1))
    return replace(
        episode,
        states=np.vstack([episode.states, states]),
        actions=np.vstack([episode.actions, actions]),
        next_states=np.vstack([episode.next_states, states]),
        rewards=None,
    )


def _holding(command: Floats, layout: Layout) -> Floats:
    return np.where(layout.modes == "position", command, layout.stop)
