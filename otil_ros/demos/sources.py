"""Finds the bags, `.npz` files and Minari datasets at or under the paths that a user gives."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from otil_ros.bags.names import DISCARDED, natural
from otil_ros.bags.storage import SUFFIXES
from otil_ros.errors import OtilError


@dataclass(frozen=True)
class Source:
    kind: Literal["bag", "npz", "minari", "lerobot"]
    files: list[Path]

    @property
    def name(self) -> str:
        folder = self.files[0].parent
        is_folder = len(self.files) > 1 or (folder / "metadata.yaml").exists()
        return str(folder if self.kind == "bag" and is_folder else self.files[0])


def find_sources(paths: Sequence[str | Path]) -> list[Source]:
    return [source for path in paths for source in _under(Path(os.path.expanduser(path)))]


def _under(path: Path) -> list[Source]:
    if not path.exists():
        raise OtilError(f"{path} does not exist")
    if path.suffix == ".bag" and path.is_file():
        raise OtilError(f"{path} is a ROS 1 bag: convert it first, with rosbags-convert")
    if path.name in ("metadata.yaml", "metadata.json", "main_data.hdf5"):
        path = path.parent
    if path.parts[-2:] == ("meta", "info.json"):
        path = path.parent.parent
    if not (sources := list(_walk(path))):
        raise OtilError(f"{path} holds no bag (.mcap, .db3), no .npz and no Minari or LeRobot data")
    return sources


def _walk(path: Path) -> Iterator[Source]:
    if (path / "meta/info.json").is_file():
        yield Source("lerobot", [path])
        return
    if path.absolute().name == "data" and (path / "metadata.json").is_file():
        yield Source("minari", [path])
        return
    entries = sorted(path.iterdir(), key=natural) if path.is_dir() else [path]
    entries = [entry for entry in entries if entry == path or not entry.name.startswith(".")]
    files = [
        entry
        for entry in entries
        if entry.name.endswith(SUFFIXES)
        and entry.is_file()
        and not (entry.suffix == ".zstd" and entry.with_suffix("") in entries)
    ]
    for _, grouped in groupby(files, lambda file: re.sub(r"_\d+\.[.\w]+$", "", file.name)):
        # Numbered files are one bag only if rosbag2 has described them, or would so name them.
        group = list(grouped)
        if (path / "metadata.yaml").exists() or re.search(r"_0\.[.\w]+$", group[0].name):
            yield Source("bag", group)
        else:
            yield from (Source("bag", [file]) for file in group)
    for entry in entries:
        if entry.is_dir() and entry.name != DISCARDED:
            yield from _walk(entry)
        elif entry.suffix == ".npz":
            yield Source("npz", [entry])
