"""What bags show of a robot that its robot file does not say."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.rest import room
from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout
from otil_ros.robot.turns import TURN, whole_turns

STANDING = 1.0  # Seconds for which a robot must stand under a command, for it to have lapsed.


@dataclass
class Findings:
    wrapped: set[int] = field(default_factory=set)
    """The readings that wrapped."""
    turned: set[int] = field(default_factory=set)
    """Those of them that start a demo on another turn than a running robot would report."""
    held: set[int] = field(default_factory=set)
    """The readings that were held through a silence."""
    timeouts: dict[str, float] = field(default_factory=dict)
    """For a command topic, after how many seconds its controller dropped a command."""


def with_lapses(
    whole: Episode, starts: Floats, arrivals: dict[str, Floats], layout: Layout, found: Findings
) -> tuple[Episode, list[str]]:
    """End each velocity command where the robot shows that its controller had dropped it."""
    actions, notes, rate = whole.actions, [], layout.robot.rate
    driven = layout.state_is_pose & ~np.isin(layout.sources, layout.measured)
    changes = (whole.next_states - whole.states)[:, driven]
    for spec, channel in zip(layout.robot.action, layout.action, strict=True):
        if spec.mode != "velocity" or spec.timeout or not driven.any():
            continue
        columns, times, lasted = channel.places - layout.sensed, arrivals[spec.key], []
        leeway, ends = room(changes), np.append(times[1:], np.inf)
        for at in np.flatnonzero(ends - times > STANDING):
            first, last = np.searchsorted(starts + 1 / rate, [times[at] + 1e-6, ends[at]])
            if last - first < STANDING * rate or not actions[first, columns].any():
                continue
            # Backwards from the end of the silence, and on to a moment before it.
            back = changes[max(first - round(rate), 0) : last][::-1]
            moved = (np.abs(back.cumsum(axis=0)) > leeway).any(axis=1)
            still = min(int(moved.argmax()), last - first - 1)
            speeds = np.abs(back[still : still + round(rate)].sum(axis=0)) / leeway
            if still >= STANDING * rate and speeds.max() > 10:
                actions = actions.copy() if actions is whole.actions else actions
                actions[last - still : last, columns] = 0
                lasted.append(starts[last - still] - times[at])
        if lasted:
            found.timeouts[spec.key] = seconds = max(round(float(np.median(lasted)), 1), 0.1)
            notes.append(
                f"the robot stands still from {seconds:g} s after a last command on {spec.topic}, "
                f"which is taken to end there; if it is dropped, set `timeout: {seconds:g}`"
            )
    return replace(whole, actions=actions), notes


def turned(episode: Episode, layout: Layout, place: int, radians: float) -> Episode:
    """With whole turns added to a joint, and to its position command."""
    readings = np.zeros(len(layout.names))
    zero, readings[place] = layout.state_of(readings), radians
    change = layout.state_of(readings) - zero
    commands = (radians * (layout.measured == place))[: episode.actions.shape[1]]
    return replace(
        episode,
        states=episode.states + change,
        actions=episode.actions + commands,
        next_states=episode.next_states + change,
    )


def on_one_turn(episodes: list[Episode], layout: Layout, found: Findings) -> list[Episode]:
    """Demos that start on either side of a joint's wrap start alike."""
    for place in sorted(found.wrapped):
        starts = np.array([layout.readings_of(episode.states[0])[place] for episode in episodes])
        usual = np.sort(starts)[len(starts) // 2]
        if not -math.pi <= usual <= TURN and place not in found.turned:
            usual = starts[0]
        shifts = whole_turns(usual - starts)
        if place in layout.measured:
            shifts = TURN * np.round((usual - starts) / TURN)
            if ((shifts != 0) & (np.abs(starts + shifts) > math.pi)).any():
                found.turned.add(place)
        episodes = [turned(e, layout, place, s) for e, s in zip(episodes, shifts, strict=True)]
    return episodes
