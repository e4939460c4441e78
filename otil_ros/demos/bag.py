"""The episodes in a bag."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.bags.feed import Feed
from otil_ros.bags.playback import Playback
from otil_ros.bags.publishers import joint_positions, looks_mixed
from otil_ros.bags.timing import BREAK
from otil_ros.bags.topics import Bag
from otil_ros.demos.attempts import parted, spans
from otil_ros.demos.findings import Findings, turned, with_lapses
from otil_ros.demos.rest import idle_ends, trimmed
from otil_ros.episodes.episode import Episode, Outcome, Timeline
from otil_ros.episodes.steps import SCORED_TOPIC, Assembler, StepCodec
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.turns import NEAR

_BOOL = "std_msgs/msg/Bool"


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


def sampled_episodes(bag: Bag, layout: Layout, found: Findings) -> list[Episode]:
    """Sample the raw messages, part the episodes, and trim each. It adds to `found`."""
    playback = Playback(bag, layout)
    starts, whole = playback.steps()
    if looks_mixed(starts, whole.states[:, joint_positions(layout)[layout.sources]]):
        playback = Playback(bag, layout, is_suspect=True)
        starts, whole = playback.steps()
    notes = [f"{name} is cut off or damaged; what is whole was read" for name in bag.cut_off]
    whole, lapses = with_lapses(whole, starts, playback.arrivals, layout, found)
    whole = _on_commanded_turn(whole, playback, layout, found)
    found.held |= playback.held
    notes += playback.notes + lapses
    if playback.marker:
        parts = _marked(playback.marker, starts)
    else:
        stretches = spans(np.flatnonzero(np.diff(starts) > BREAK) + 1, len(whole))
        if (count := len(stretches)) > 1:
            stretches = [each for each in stretches if idle_ends(whole[each], layout)] or stretches[
                :1
            ]
            notes.append(
                f"holes of over {BREAK:g} s part it in {count}; it moves in {len(stretches)}"
            )
        parts = [
            slice(each.start + part.start, each.start + part.stop)
            for each in stretches
            for part in parted(whole[each], layout, notes)
        ]
    episodes = [_trimmed(whole[part], starts[part], playback, layout) for part in parts]
    return [replace(episodes[0], notes=(*notes, *episodes[0].notes)), *episodes[1:]]


def _on_commanded_turn(
    whole: Episode, playback: Playback, layout: Layout, found: Findings
) -> Episode:
    """A joint whose reading had wrapped before the demo goes on the turn that its command has."""
    turns = playback.sampler.turns
    found.wrapped |= set(np.flatnonzero(turns.seen[: layout.sensed]).tolist())
    for at in np.flatnonzero(np.nan_to_num(turns.apart[layout.sensed :])):
        place, radians = int(layout.measured[at]), -turns.apart[layout.sensed + at]
        start = layout.readings_of(whole.states[0])[place] + radians
        is_seam = 0 < start - radians < NEAR or 0 < start < NEAR  # Of a joint that wraps at 2 pi.
        if not turns.declared[place] and abs(start) > np.pi and not is_seam:
            whole = turned(whole, layout, place, radians)
            found.wrapped.add(place)
            found.turned.add(place)
    return whole


def _marked(marker: Feed, starts: Floats) -> list[slice]:
    """A Bool is true during an episode. A message of any other type begins one."""
    cuts = np.searchsorted(starts, marker.times)
    is_on = np.ones(len(cuts), bool)
    if marker.topic.type == _BOOL:
        is_on[:] = [message_type(_BOOL).decode(marker.fetch(at)).data for at in range(len(cuts))]
        changed = np.diff(is_on, prepend=False)
        cuts, is_on = cuts[changed], is_on[changed]
    pairs = zip(pairwise([*cuts.tolist(), len(starts)]), is_on, strict=True)
    if not (parts := [slice(first, end) for (first, end), on in pairs if on and end > first]):
        raise OtilError(f"{marker.key} marks no episode in it")
    return parts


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
    kept, trims = trimmed(episode, layout)
    timeline = Timeline.of(starts[kept], period, playback.arrivals)
    return replace(episode[kept], notes=(*notes, *trims), timeline=timeline)
