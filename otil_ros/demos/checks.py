"""What makes a take no demo, and a set of demos unfit for its robot file."""

import math
from collections.abc import Iterator

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.findings import Findings
from otil_ros.demos.rest import idle_ends
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout

SLIGHT = 0.1  # A take in which nothing moves by this share of what is usual shows nothing.
UNITS = 10  # A command this many times larger or smaller than its motion is in other units.
FAR = 0.25  # The share of the range from `low` to `high` by which demos may pass either.
OVERTIME = 0.05  # The share of `horizon` by which a demo may outlast it.
MAX_NUMBERS = 100_000_000  # In the demos, once each is padded to the horizon.


def is_motionless(episode: Episode, layout: Layout | None) -> bool:
    if layout and episode.states.shape[1] == len(layout.state_names):
        is_whole = episode.actions.shape[1] in (0, len(layout.action_names))
        may_be = is_whole and np.ptp(episode.states[:, layout.state_is_pose], axis=0).max() < 0.1
        return bool(may_be) and idle_ends(episode, layout) is None
    return len(episode) > 2 and bool((episode.next_states == episode.states[0]).all())


def slight_takes(episodes: list[Episode], layout: Layout) -> set[int]:
    """Those that hardly move, beside the rest: a slip of the hand, or a false start."""
    poses = layout.state_is_pose
    if len(episodes) < 2:
        return set()
    paths = [np.vstack([e.states[:1], e.next_states])[:, poses] for e in episodes]
    reaches = np.hstack(
        [[np.ptp(p, axis=0) for p in paths], [np.ptp(e.actions, axis=0) for e in episodes]]
    )
    usual = np.quantile(reaches, 0.6, axis=0, method="higher")
    telling = usual > 0.02 * usual.max()
    is_slight = (reaches < SLIGHT * usual)[:, telling].all(axis=1) & telling.any()
    return set(np.flatnonzero(is_slight & (reaches.max(axis=1) < SLIGHT * usual.max())).tolist())


def require_fit(episode: Episode, layout: Layout) -> None:
    """Refuse commands that the state follows only in degrees, or in another order."""
    for ratio, problem in _other_units(episode, layout):
        if 40 < max(ratio, 1 / ratio) < 80:
            raise OtilError(f"{problem}, as degrees and radians")
    if episode.actions.size:
        _require_order(episode, layout.readings_of(episode.next_states), layout)


def _other_units(episode: Episode, layout: Layout) -> Iterator[tuple[float, str]]:
    """Each command that the state follows at another scale."""
    if not episode.actions.size or len(episode) < 5:
        return
    before, after = layout.readings_of(episode.states), layout.readings_of(episode.next_states)
    places = {
        each.joint: at
        for at, each in enumerate(layout.coordinates[: layout.sensed])
        if each.label == f"{each.joint}.position"
    }
    for at, command in enumerate(layout.action_coordinates):
        sent = episode.actions[:, at]
        if (place := layout.measured[at]) >= 0:
            seen = after[:, place]
        elif command.is_rate and command.joint and (place := places.get(command.joint, -1)) >= 0:
            seen = (after - before)[:, place] * layout.robot.rate
        else:
            continue
        sizes = float(np.linalg.norm(sent)), float(np.linalg.norm(seen))
        ratio = sizes[0] / max(sizes[1], 1e-12)
        if 1 / UNITS < ratio < UNITS:
            continue
        is_telling = min(np.ptp(sent), np.ptp(seen)) > 0.005 and np.corrcoef(sent, seen)[0, 1] > 0.7
        is_steady = command.is_rate and np.dot(sent, seen) > 0.95 * sizes[0] * sizes[1] > 0
        is_large = np.abs(seen).max() > 0.005
        if ratio and (is_telling or (is_steady and is_large)):
            yield (
                ratio,
                (
                    f"{episode.name}: {command.name} is {ratio:.3g} times what "
                    f"{layout.names[place]} shows, so they are in different units"
                ),
            )


def _require_order(episode: Episode, readings: Floats, layout: Layout) -> None:
    for channel in layout.action:
        columns = channel.places - layout.sensed
        columns = columns[layout.measured[columns] >= 0]
        if not 1 < len(columns) <= 100:
            continue
        every = slice(None, None, len(episode) // 200 + 1)
        sent, seen = episode.actions[every, columns], readings[every, layout.measured[columns]]
        errors = np.abs(sent[:, :, None] - seen[:, None]).mean(axis=0)
        own, best = errors.diagonal(), errors.argmin(axis=1)
        astray = np.flatnonzero((own > 0.1) & (errors.min(axis=1) < own / 5))
        if len(astray) > 1 and set(best[astray]) == set(astray):
            names = [
                layout.action_coordinates[at].label for at in columns[[astray[0], best[astray[0]]]]
            ]
            raise OtilError(
                f"{episode.name}: what {channel.topic} sends as {names[0]} moves {names[1]}; "
                "list `joints` in the controller's order"
            )


def require_room(count: int, layout: Layout) -> None:
    steps, width = layout.robot.steps, len(layout.state_names) + len(layout.action_names)
    if count * steps * width > MAX_NUMBERS:
        raise OtilError(
            f"{count} demos, padded to the horizon's {steps:,} steps of {width} numbers, pass the "
            f"limit of {MAX_NUMBERS:,}: shorten `horizon`, or use fewer"
        )


def faults(episodes: list[Episode], layout: Layout, found: Findings) -> list[str]:
    """Why a policy that is trained on these could not repeat them under the robot file."""
    robot, problems = layout.robot, []
    longest = max(episodes, key=len)
    if len(longest) > robot.steps * (1 + OVERTIME) + 1:
        seconds = len(longest) / robot.rate
        problems.append(
            f"{longest.name} lasts {seconds:.1f} s, and `horizon` is {robot.horizon:g}: set "
            f"`horizon: {math.ceil(seconds)}`, or `episodes` if it holds several attempts"
        )
    problems += [text for each in episodes for _, text in _other_units(each, layout)][:1]
    extent = layout.high - layout.low
    slack = FAR * np.where(
        np.isfinite(extent), extent, np.maximum(np.abs(np.fmin(layout.high, -layout.low)), 1)
    )
    for episode in episodes if longest.actions.size else []:
        beyond = np.maximum(layout.low - episode.actions, episode.actions - layout.high) > slack
        if (counts := beyond.sum(axis=0)).max() > 0.02 * len(episode):
            at = int(counts.argmax())
            furthest = max(episode.actions[beyond[:, at], at], key=abs)
            problems.append(
                f"{episode.name} commands {layout.action_names[at]} to {furthest:.4g}, far outside "
                f"`low` and `high` ({layout.low[at]:g} to {layout.high[at]:g}): check the units, "
                "or widen them"
            )
            break
    declared = {(spec.key, joint) for spec in robot.state for joint in spec.wraps}
    for reading in (layout.coordinates[place] for place in sorted(found.turned)):
        if (reading.topic, reading.joint) not in declared:
            problems.append(
                f"{reading.joint} wraps, and demos start past the wrap: give {reading.topic} "
                f"`wraps: [{reading.joint}]`, and set `low` and `high` around the motion, so that "
                "the running robot is read on the same turn"
            )
    return problems
