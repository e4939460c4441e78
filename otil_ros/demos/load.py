"""Episodes from the paths that a user gives."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

from otil_ros.demos.bag import is_needed, layout_of, sample, scored_episodes
from otil_ros.demos.episode import Episode
from otil_ros.demos.npz import read_npz
from otil_ros.demos.rest import trim
from otil_ros.demos.storage import SUFFIXES, natural, read_bag
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot

DISCARDED = "discarded"  # The recorder's folder for bags that are no longer demos.


@dataclass(frozen=True)
class Demos:
    episodes: list[Episode]
    layout: Layout | None = None
    """Absent for a Gymnasium task, which has no robot file."""

    @property
    def widths(self) -> tuple[int, int]:
        return _widths(self.episodes[0])

    @property
    def notes(self) -> list[str]:
        notes = [f"{episode.name}: {note}" for episode in self.episodes for note in episode.notes]
        longest = max(self.episodes, key=len)
        if self.layout and len(longest) > (robot := self.layout.robot).steps:
            seconds = len(longest) / robot.rate
            notes.append(
                f"{longest.name}: it lasts {seconds:.1f} s, and `horizon` is {robot.horizon:g}"
            )
        return notes

    def require(self, widths: tuple[int, int], owner: str) -> None:
        """Refuse episodes that are not as wide as `owner`. All of them may lack actions."""
        for episode in self.episodes:
            if (found := _widths(episode)) != (widths[0], widths[1] if self.widths[1] else 0):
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
    """Read the first `count` episodes of bags, folders of bags and `.npz` files.

    With `as_scored`, a bag that was scored live gives the very steps that were scored.
    """
    sources = [files for path in paths for files in _sources(Path(path).expanduser())]
    found = list(islice((each for s in sources for each in _read(s, robot, as_scored)), count))
    if count and len(found) < count:
        raise OtilError(f"{count} demos were asked for, and there are {len(found)}")
    layout = found[0][1] or (Layout(robot) if robot else None)
    demos = Demos([episode for episode, _ in found], layout)
    if layout:
        demos.require((len(layout.state_names), len(layout.action_names)), "the robot file")
    else:
        demos.require(demos.widths, demos.episodes[0].name)
    return demos


def _widths(episode: Episode) -> tuple[int, int]:
    return episode.states.shape[1], episode.actions.shape[1]


def _sources(path: Path) -> list[list[Path]]:
    """The files of each bag or `.npz` at or under a path."""
    if not path.exists():
        raise OtilError(f"{path} does not exist")
    if path.name == "metadata.yaml":
        path = path.parent
    if not (sources := list(_walk(path))):
        raise OtilError(f"{path} holds no bag (.mcap, .db3) and no .npz")
    return sources


def _walk(path: Path) -> Iterator[list[Path]]:
    entries = sorted(path.iterdir(), key=natural) if path.is_dir() else [path]
    entries = [entry for entry in entries if not entry.name.startswith(".")]
    files = [
        entry
        for entry in entries
        if entry.name.endswith(SUFFIXES)
        and entry.is_file()
        and not (entry.suffix == ".zstd" and entry.with_suffix("") in entries)
    ]
    if (path / "metadata.yaml").exists() and files:
        yield files
    else:
        for _, group in groupby(files, lambda file: re.sub(r"_\d+\.[.\w]+$", "", file.name)):
            yield from _split_or_separate(list(group))
    for entry in entries:
        if entry.is_dir() and entry.name != DISCARDED:
            yield from _walk(entry)
        elif entry.suffix == ".npz":
            yield [entry]


def _split_or_separate(files: list[Path]) -> list[list[Path]]:
    """With no metadata, numbered files are one bag only if rosbag2 would have named them so."""
    is_split = re.search(r"_0\.[.\w]+$", files[0].name)
    return [files] if is_split else [[file] for file in files]


def _read(
    files: list[Path], robot: Robot | None, as_scored: bool
) -> list[tuple[Episode, Layout | None]]:
    if files[0].suffix == ".npz":
        return [(episode, None) for episode in read_npz(files[0])]
    folder = files[0].parent
    name = str(folder if len(files) > 1 or (folder / "metadata.yaml").exists() else files[0])
    if robot is None:
        raise OtilError(f"{name} is a bag, and reading one takes a robot file: give --robot")
    bag = read_bag(files, lambda topic: is_needed(robot, topic))
    try:
        layout = layout_of(bag, robot)
        episodes = scored_episodes(bag, layout) if as_scored else []
        episodes = episodes or [trim(sample(bag, layout), layout)]
    except OtilError as error:
        raise OtilError(f"{name}: {error}") from error
    return [(replace(episode, name=name), layout) for episode in episodes]
