"""Keeps each episode that a robot sends, from the moment that it arrives."""

import re
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.runs.run import Run, whole_archives, write_whole

_NAME = re.compile(r"[0-9a-f]{8}-[0-9]{6,12}")


class Journal:
    """A file for each episode, named by its bridge's token and its number."""

    def __init__(self, run: Run) -> None:
        self._folder = run.folder / "received"
        self._numbers: defaultdict[str, set[int]] = defaultdict(set)
        for path in self._paths():
            self._note(path.stem)

    def _paths(self) -> list[Path]:
        return [path for path in self._folder.glob("*.safetensors") if _NAME.fullmatch(path.stem)]

    def _note(self, name: str) -> None:
        token, number = name.split("-")
        self._numbers[token].add(int(number))

    def add(self, episode: Episode) -> bool:
        """False if it has come before."""
        if not _NAME.fullmatch(str(episode.name)):
            raise OtilError("an episode has no valid number")
        path = self._folder / f"{episode.name}.safetensors"
        if path.exists():
            return False
        write_whole(path, Archive({}, [episode]).to_bytes())
        self._note(episode.name)
        return True

    def episodes(self, but: Container[str] = ()) -> list[Episode]:
        """In the order in which they came."""
        paths = [path for path in self._paths() if path.stem not in but]
        paths.sort(key=lambda path: (path.stat().st_mtime_ns, path))
        return [episode for archive in whole_archives(paths) for episode in archive.episodes]

    @property
    def dropped(self) -> int:
        """The episodes that never came, though a later one did."""
        return sum(max(each) - min(each) + 1 - len(each) for each in self._numbers.values())
