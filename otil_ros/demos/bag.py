"""The episodes in a bag."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.bags.playback import Playback, name_in, topic_of
from otil_ros.bags.timing import BREAK
from otil_ros.bags.topics import Bag
from otil_ros.demos.rest import idle_ends, rests
from otil_ros.episodes.episode import Episode, Outcome, Timeline
from otil_ros.episodes.steps import SCORED_TOPIC, Assembler, StepCodec
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.spec import Robot

REST = 2.0  # Seconds of rest that part the episodes of a bag that outlasts the horizon.
_BOOL = "std_msgs/msg/Bool"


def layout_of(bag: Bag, robot: Robot) -> Layout:
    """The robot's layout, with the message definitions that the bag carries."""
    for spec in (*robot.state, *robot.action):
        topic_of(bag, spec)
    return Layout(robot, bag.definitions)


def scored_episodes(bag: Bag, layout: Layout) -> list[Episode]:
    """The episodes that the reward node scored during the recording, at the ticks it used.

    One that was cut short counts only if it is the longest: the others are the moments between
    starting the recording and starting the episode.
    """
    codec, assembler = StepCodec(layout), Assembler()
    episodes = []
    for name, topic in bag.topics.items():
        for at in range(len(topic.times) if name.endswith(f"/{SCORED_TOPIC}") else 0):
            with suppress(OtilError):  # Steps sampled by another robot file do not apply.
                episodes.append(assembler.add(codec.decode(codec.kind.decode(topic.fetch(at)))))
    found = [episode for episode in episodes if episode] + assembler.unfinished()
    longest = max(found, key=len, default=None)
    return [
        episode for episode in found if episode is longest or episode.outcome != Outcome.STOPPED
    ]


def sampled_episodes(bag: Bag, layout: Layout) -> list[Episode]:
    """Sample the raw messages, part the episodes, and trim each."""
    playback, spec = Playback(bag, layout), layout.robot.episodes
    starts, whole = playback.steps()
    notes = [f"{name} is cut off or damaged, and was read up to there" for name in bag.cut_off]
    notes += playback.notes
    spans = _spans(np.flatnonzero(np.diff(starts) > BREAK) + 1, len(whole))
    if spec.marker:
        spans = _marked(bag, playback, spec.marker, starts)
    elif len(spans) > 1:  # A stretch in which nothing moves is no episode.
        spans = [span for span in spans if idle_ends(whole[span], layout)] or spans[:1]
    if not spec.marker:
        spans = [part for span in spans for part in _parted(whole, span, layout, notes)]
    episodes = [_trimmed(whole[span], starts[span], playback, layout) for span in spans]
    return [replace(episodes[0], notes=(*notes, *episodes[0].notes)), *episodes[1:]]


def _spans(cuts: Indices, length: int) -> list[slice]:
    return [slice(*pair) for pair in pairwise(sorted({0, *cuts.tolist(), length}))]


def _marked(bag: Bag, playback: Playback, marker: str, starts: Floats) -> list[slice]:
    """A Bool is true during an episode. A message of any other type begins one."""
    topic = bag.topics[name_in(bag, marker)]
    cuts = np.searchsorted(starts, playback.seconds(topic))
    is_on = np.ones(len(cuts), bool)
    if topic.type == _BOOL:
        is_on[:] = [message_type(_BOOL).decode(topic.fetch(at)).data for at in range(len(cuts))]
        changed = np.diff(is_on, prepend=False)
        cuts, is_on = cuts[changed], is_on[changed]
    pairs = zip(pairwise([*cuts.tolist(), len(starts)]), is_on, strict=True)
    if not (spans := [slice(first, end) for (first, end), on in pairs if on and end > first]):
        raise OtilError(f"{marker} marks no episode in it")
    return spans


def _parted(whole: Episode, span: slice, layout: Layout, notes: list[str]) -> list[slice]:
    """Part a stretch at its rests, if the robot file says so.

    One that outlasts the horizon is parted too, if that gives several attempts at the same thing.
    """
    robot, stretch = layout.robot, whole[span]

    def fits(part: slice) -> bool:
        return len(stretch[part]) - sum(idle_ends(stretch[part], layout) or ()) <= robot.steps

    if not robot.episodes.rest and fits(slice(None)):
        return [span]
    parts = _spans(rests(stretch, layout, robot.episodes.rest or REST), len(stretch))
    parts = [part for part in parts if idle_ends(stretch[part], layout)]
    kept = [part for part in parts if not _is_way_back(stretch[part], stretch[parts[0]], layout)]
    are_attempts = all(
        fits(part) and _is_like(stretch[part], stretch[parts[0]], layout) for part in kept
    )
    if len(kept) < 2 or not (robot.episodes.rest or are_attempts):
        return [span]
    notes.append(f"parted at its rests into {len(kept)} episodes")
    if len(kept) < len(parts):
        notes.append(f"{len(parts) - len(kept)} way(s) back to the start were left out")
    return [slice(span.start + part.start, span.start + part.stop) for part in kept]


def _apart(first: Floats, second: Floats, episode: Episode, layout: Layout) -> float:
    """How far apart two states are, as a share of the ground that an episode covers."""
    poses = layout.state_is_pose
    ground = float(np.linalg.norm(np.ptp(episode.states[:, poses], axis=0)))
    return float(np.linalg.norm((first - second)[poses]) / max(ground, 1e-9))


def _is_like(episode: Episode, first: Episode, layout: Layout) -> bool:
    """Whether it starts about where the first did, or ends about where that did."""
    pairs = ((episode.states[0], first.states[0]), (episode.next_states[-1], first.next_states[-1]))
    return min(_apart(*pair, first, layout) for pair in pairs) < 0.5


def _is_way_back(episode: Episode, first: Episode, layout: Layout) -> bool:
    start, end = first.states[0], first.next_states[-1]

    def has_arrived(state: Floats) -> bool:
        return _apart(state, end, first, layout) < _apart(state, start, first, layout)

    is_one_way = _apart(start, end, first, layout) > 0.3
    return (
        is_one_way and has_arrived(episode.states[0]) and not has_arrived(episode.next_states[-1])
    )


def _trimmed(episode: Episode, starts: Floats, playback: Playback, layout: Layout) -> Episode:
    period = 1 / layout.robot.rate
    holes = [
        (starts[at] + period, starts[at + 1])
        for at in np.flatnonzero(np.diff(starts) > 1.5 * period)
    ]
    notes = [
        f"a hole in the state from {a:.1f} s to {b:.1f} s: no step spans it" for a, b in holes[:5]
    ]
    if len(holes) > 5:
        notes.append(f"{len(holes) - 5} more holes; if a state topic is slow, set its `max_age`")
    head, tail = idle_ends(episode, layout) or (0, 0)
    notes += [
        f"{steps * period:.1f} s of idle time trimmed from the {end}"
        for steps, end in ((head, "start"), (tail, "end"))
        if steps
    ]
    kept = slice(head, len(episode) - tail)
    timeline = Timeline.of(starts[kept], period, playback.arrivals)
    return replace(episode[kept], notes=tuple(notes), timeline=timeline)
