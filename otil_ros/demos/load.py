"""Episodes from the paths that a user gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from otil_ros.bags.storage import Unreadable, open_bag
from otil_ros.demos.bag import layout_of, sampled_episodes, scored_episodes
from otil_ros.demos.lerobot.read import read_lerobot
from otil_ros.demos.minari_dataset import read_minari
from otil_ros.demos.npz import read_npz
from otil_ros.demos.sources import Source, find_sources
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot


@dataclass(frozen=True)
class Demos:
    episodes: list[Episode]
    layout: Layout | None = None
    """Absent for a Gymnasium task, which has no robot file."""
    passed_over: list[str] = field(default_factory=list)
    """Why some bags gave no episode."""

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
        longest = max(self.episodes, key=len)
        if self.layout and len(longest) > (robot := self.layout.robot).steps:
            seconds = len(longest) / robot.rate
            notes.append(
                f"{longest.name}: it lasts {seconds:.1f} s, and `horizon` is {robot.horizon:g}"
            )
        return notes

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
) -> Demos:
    """Read the first `count` episodes of bags, `.npz` files, Minari datasets and folders of them.

    With `as_scored`, a bag that was scored live gives the very steps that were scored.
    """
    passed_over: list[str] = []
    found = list(islice(_read_all(find_sources(paths), robot, as_scored, passed_over), count))
    if not found:
        raise OtilError(passed_over[0])
    if count and len(found) < count:
        raise OtilError(f"{count} demos were asked for, and there are {len(found)}")
    layout = found[0][1] or (Layout(robot) if robot else None)
    demos = Demos(
        [episode for episode, _ in found], layout, [f"passed over {why}" for why in passed_over]
    )
    if layout:
        demos.require((len(layout.state_names), len(layout.action_names)), "the robot file")
    else:
        demos.require(demos.widths, demos.episodes[0].name)
    return demos


def _widths(episode: Episode) -> tuple[int, int]:
    return episode.states.shape[1], episode.actions.shape[1]


def _read_all(
    sources: list[Source], robot: Robot | None, as_scored: bool, passed_over: list[str]
) -> Iterator[tuple[Episode, Layout | None]]:
    for source in sources:
        if source.kind == "lerobot":
            yield from read_lerobot(source.files[0], robot)
        elif source.kind != "bag":
            read = read_npz if source.kind == "npz" else read_minari
            yield from ((episode, None) for episode in read(source.files[0]))
        elif robot is None:
            raise OtilError(
                f"{source.name} is a bag, and reading one takes a robot file: give --robot"
            )
        else:
            try:
                yield from _read_bag(source, robot, as_scored)
            except Unreadable as error:
                passed_over.append(str(error))


def _read_bag(source: Source, robot: Robot, as_scored: bool) -> list[tuple[Episode, Layout]]:
    with open_bag(source.files) as bag:
        try:
            layout = layout_of(bag, robot)
            episodes = scored_episodes(bag, layout) if as_scored else []
            episodes = episodes or sampled_episodes(bag, layout)
        except OtilError as error:
            kind, how = (Unreadable, ", which is cut off") if bag.cut_off else (OtilError, "")
            raise kind(f"{source.name}{how}: {error}") from error
    numbers = [f"[{at}]" for at in range(len(episodes))] if len(episodes) > 1 else [""]
    return [
        (replace(episode, name=source.name + number), layout)
        for episode, number in zip(episodes, numbers, strict=True)
    ]
