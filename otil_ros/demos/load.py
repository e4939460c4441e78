"""Episodes from the paths that a user gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path

import numpy as np

from otil_ros.bags.derived import with_derived
from otil_ros.bags.playback import Incomplete, topics_of
from otil_ros.bags.storage import Unreadable, open_bag
from otil_ros.bags.topics import Bag
from otil_ros.demos import checks
from otil_ros.demos.bag import sampled_episodes, scored_episodes
from otil_ros.demos.cameras import with_fitted_encoder
from otil_ros.demos.findings import Findings, on_one_turn
from otil_ros.demos.lerobot.read import read_lerobot
from otil_ros.demos.minari_dataset import read_minari
from otil_ros.demos.npz import read_npz
from otil_ros.demos.pixels import fit_screen
from otil_ros.demos.sources import Source, find_sources
from otil_ros.episodes.episode import Episode
from otil_ros.errors import DamagedError, OtilError, readable
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot
from otil_ros.vision.binding import encoder_bytes, encoder_of

_Take = tuple[Episode, Layout | None]


@dataclass(frozen=True)
class Demos:
    episodes: list[Episode]
    layout: Layout | None = None
    """Absent for a Gymnasium task, which has no robot file."""
    passed_over: list[str] = field(default_factory=list)
    """Why some takes are not among the episodes."""
    screen: bytes | None = None
    """What made vectors of a Gymnasium task's images."""
    findings: Findings = field(default_factory=Findings)

    @property
    def encoder(self) -> bytes | None:
        """What a policy that is trained on them must carry, if they have images."""
        return self.screen or encoder_bytes(self.layout)

    @property
    def widths(self) -> tuple[int, int]:
        return _widths(self.episodes[0])

    @property
    def names(self) -> tuple[list[str], list[str]]:
        """Of the state's coordinates, and of the action's."""
        states, actions = self.widths
        if self.layout:
            return self.layout.state_names, self.layout.action_names[:actions]
        return [f"observation.{n}" for n in range(states)], [f"action.{n}" for n in range(actions)]

    @property
    def notes(self) -> list[str]:
        notes = [f"{episode.name}: {note}" for episode in self.episodes for note in episode.notes]
        notes += self.passed_over
        if not (layout := self.layout):
            return notes
        notes += encoder.notes if (encoder := encoder_of(layout)) else []
        wrapped = [layout.names[place] for place in sorted(self.findings.wrapped)]
        notes += [f"{name} wraps, and is read as continuous" for name in wrapped]
        robot = layout.robot
        notes += [
            f"{e.name}: it lasts {len(e) / robot.rate:.1f} s, and `horizon` is {robot.horizon:g}"
            for e in self.episodes
            if len(e) > robot.steps
        ]
        return notes + checks.faults(self.episodes, layout, self.findings)

    def require_trainable(self) -> None:
        """Refuse demos that outlast the horizon, or that the robot file's limits rule out."""
        if self.layout and (faults := checks.faults(self.episodes, self.layout, self.findings)):
            raise OtilError("; and ".join(faults))

    def require(self, widths: tuple[int, int], owner: str, with_actions: bool = False) -> None:
        """Refuse episodes that are not as wide as `owner`. All may lack actions, if not needed."""
        wanted = (widths[0], widths[1] if self.widths[1] or with_actions else 0)
        for episode in self.episodes:
            if (found := _widths(episode)) != wanted:
                raise OtilError(
                    f"{episode.name} has states of width {found[0]} and actions of width "
                    f"{found[1]}, and {owner} {widths[0]} and {widths[1]}"
                )


def load_demos(
    paths: Sequence[str | Path],
    robot: Robot | None = None,
    count: int | None = None,
    as_scored: bool = False,
    screen: bytes | None = None,
) -> Demos:
    """Read the first `count` episodes of bags, arrays, data sets and folders of them.

    With `as_scored` they are episodes to score, and no demos: a bag that was scored live gives the
    very steps that were scored, and one in which nothing moves counts too.
    """
    sources = find_sources(paths)
    robot = robot and with_fitted_encoder(
        robot, lambda first: (e for e, _ in islice(_Reader(first, False).takes(sources), count))
    )
    if not (robot or screen) and sources[0].kind == "npz":
        screen = fit_screen(sources[0].files[0])
    demos = read_demos(sources, robot, count, as_scored, screen, is_padded=not as_scored)
    for episode in demos.episodes if not as_scored else []:
        if demos.layout:
            checks.require_fit(episode, demos.layout)
    return demos


def read_demos(
    sources: list[Source],
    robot: Robot | None,
    count: int | None = None,
    as_scored: bool = False,
    screen: bytes | None = None,
    is_padded: bool = False,
) -> Demos:
    """With `is_padded`, demos are refused that would be too large when padded to the horizon."""
    reader = _Reader(robot, as_scored, screen)
    episodes: list[Episode] = []
    layout = None
    for episode, own in islice(reader.takes(sources), count):
        episodes.append(episode)
        layout = layout or own or (Layout(robot) if robot else None)
        if layout and is_padded:
            checks.require_room(len(episodes), layout)
    if not episodes:
        raise OtilError(reader.passed_over[0])
    if count and len(episodes) < count:
        raise OtilError(f"{count} demos were asked for, and there are {len(episodes)}")
    demos = Demos(episodes, layout)
    if layout:
        demos.require((len(layout.state_names), len(layout.action_names)), "the robot file")
        episodes = _with_usual_rest(on_one_turn(episodes, layout, reader.found), layout)
        slight = set() if as_scored or count else checks.slight_takes(episodes, layout)
        reader.passed_over += [f"{episodes[at].name}: it hardly moves" for at in sorted(slight)]
        episodes = [episode for at, episode in enumerate(episodes) if at not in slight]
    else:
        demos.require(demos.widths, episodes[0].name)
    passed_over = [readable(f"passed over {why}") for why in reader.passed_over]
    return Demos(episodes, layout, passed_over, screen, reader.found)


def _widths(episode: Episode) -> tuple[int, int]:
    return episode.states.shape[1], episode.actions.shape[1]


def _with_usual_rest(episodes: list[Episode], layout: Layout) -> list[Episode]:
    """A position that a take neither commands nor measures rests where the others start it."""
    for at in np.flatnonzero(layout.is_position & (layout.measured < 0)):
        key = layout.action_coordinates[at].topic
        unsent = [bool(e.timeline and key in e.timeline.absent) for e in episodes]
        starts = [
            e.actions[0, at]
            for e, no in zip(episodes, unsent, strict=True)
            if not no and e.actions.size
        ]
        for episode in compress(episodes, unsent) if starts else []:
            episode.actions[:, at] = np.median(starts)
    return episodes


@dataclass
class _Reader:
    robot: Robot | None
    as_scored: bool
    screen: bytes | None = None
    passed_over: list[str] = field(default_factory=list)
    found: Findings = field(default_factory=Findings)

    def takes(self, sources: list[Source]) -> Iterator[_Take]:
        """Those in which something moves; or, if there is no such take, the others."""
        motionless: list[_Take] = []
        any_moves, shared = False, None
        for source in sources:
            for episode, layout in self._read(source):
                if self.robot and not layout:
                    layout = shared = shared or Layout(self.robot)
                if self.as_scored or not checks.is_motionless(episode, layout):
                    any_moves = True
                    yield episode, layout
                else:
                    motionless.append((episode, layout))
                    self.passed_over.append(f"{episode.name}: nothing moves in it")
        for episode, layout in [] if any_moves else motionless:
            self.passed_over.remove(f"{episode.name}: nothing moves in it")
            yield replace(episode, notes=(*episode.notes, "nothing moves in it")), layout

    def _read(self, source: Source) -> Iterator[_Take]:
        if source.kind == "lerobot":
            yield from read_lerobot(source.files[0], self.robot)
        elif source.kind != "bag":
            read = partial(read_npz, screen=self.screen) if source.kind == "npz" else read_minari
            yield from ((episode, None) for episode in read(source.files[0]))
        elif self.robot is None:
            raise OtilError(
                f"{source.name} is a bag, and reading one takes a robot file: give --robot"
            )
        else:
            try:
                yield from self._read_bag(source, self.robot)
            except Unreadable as error:
                self.passed_over.append(str(error))

    def _read_bag(self, source: Source, robot: Robot) -> list[_Take]:
        with open_bag(source.files) as raw:
            try:
                layout = _layout_of(raw, robot)
                bag, notes = with_derived(raw, layout)
                episodes = scored_episodes(bag, layout) if self.as_scored else []
                episodes = episodes or sampled_episodes(bag, layout, self.found)
            except OtilError as error:
                is_one_take = raw.cut_off or isinstance(error, Incomplete | DamagedError)
                how = f", of which {raw.cut_off[0]} is cut off or damaged" if raw.cut_off else ""
                kind = Unreadable if is_one_take else OtilError
                raise kind(f"{source.name}{how}: {error}") from error
        episodes[0] = replace(episodes[0], notes=(*notes, *episodes[0].notes))
        numbers = [f"[{at}]" for at in range(len(episodes))] if len(episodes) > 1 else [""]
        return [
            (replace(episode, name=source.name + number), layout)
            for episode, number in zip(episodes, numbers, strict=True)
        ]


def _layout_of(bag: Bag, robot: Robot) -> Layout:
    """The robot's layout, with the message definitions that the bag carries."""
    try:
        return Layout(robot, bag.definitions)
    except OtilError:
        topics_of(bag, robot)  # A type may be unknown only because its topic is absent.
        raise
