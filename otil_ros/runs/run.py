"""The folder that a training run leaves."""

import fcntl
import json
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from otil_ros.episodes.archive import Archive
from otil_ros.errors import DamagedError, OtilError, readable
from otil_ros.policy.policy import Policy
from otil_ros.robot.file import validated, with_paths
from otil_ros.robot.spec import Robot
from otil_ros.runs.moving import locate
from otil_ros.runs.records import FORMAT, read_about, read_history

_CLUTTER = re.compile(r"\..*|Thumbs\.db|desktop\.ini|lost\+found|run\.partial")


def claim_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not all(_CLUTTER.fullmatch(path.name) for path in folder.iterdir()):
        raise OtilError(f"{folder} is not empty, and a run is never overwritten: name a new folder")


@dataclass(frozen=True)
class Run:
    """`run.json` says what is trained, and the newest file in `policies/` is the result.

    Each file is written whole or not at all, so a killed run still delivers.
    """

    folder: Path

    @classmethod
    def create(cls, folder: Path, about: dict[str, Any]) -> "Run":
        """`about["start"]` is the folder of the run that this one fine-tunes, if there is one."""
        claim_folder(folder)
        run = cls(folder)
        run._write({"format": FORMAT, "id": 1 + secrets.randbelow(2**20), **about})
        return run

    @classmethod
    def open(cls, folder: Path, identity: dict[str, Any], about: dict[str, Any]) -> "Run":
        """The run in a folder, if it has the same `identity`; or a new one in an empty folder."""
        if not (folder / "run.json").exists():
            return cls.create(folder, identity | about)
        run = cls(folder)
        stored = run.about
        for key, value in identity.items():
            is_moved = key == "start" and value and run._started_from(cls(Path(value)))
            if stored[key] != value and not is_moved:
                what = {"signature": "robot or task", "start": "policy to start from"}.get(key, key)
                raise OtilError(
                    f"{folder} holds a run with another {what}, "
                    "and a run is never overwritten: name a new folder"
                )
        return run

    def _started_from(self, other: "Run") -> bool:
        """Older runs do not record their start's id, but their first policy is a copy of its."""
        about = self.about
        if "start_id" in about:
            return bool(about["start_id"] == other.about["id"])
        first = [path.read_bytes() for path in self.policies[:1] if about["start"]]
        return any(path.read_bytes() in first for path in other.policies)

    def lock(self) -> IO[bytes]:
        """Keep other learners out until the result is closed, or the process ends."""
        file = (self.folder / ".lock").open("ab")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            file.close()
            raise OtilError(f"another process is training in {self.folder}") from error
        return file

    @property
    def about(self) -> dict[str, Any]:
        """`run.json`, with the robot's files where they now lie. A missing key is an OtilError."""
        about = read_about(self.folder / "run.json")
        if "robot" in about:
            stored = validated(Robot, about["robot"], f"the robot in {self.folder / 'run.json'}")
            robot = with_paths(stored, lambda name: locate(name, about.get("folder"), self.folder))
            about["robot"] = robot.model_dump(exclude_none=True)
        return about

    def update(self, about: dict[str, Any]) -> None:
        """A resumed run may have other limits, demos or settings."""
        self._write(self.about | about)

    def _write(self, about: dict[str, Any]) -> None:
        about = about | {"folder": str(self.folder.resolve())}
        if about.get("start") and not self.policies:
            about["start_id"] = Run(Path(about["start"])).about["id"]
        write_whole(self.folder / "run.json", json.dumps(about, indent=2).encode())

    def save(self, policy: Policy, steps: int) -> None:
        """Make `policy` the one that the run delivers."""
        steps = max([steps, *(int(path.stem) + 1 for path in self.policies[-1:])])
        write_whole(self.folder / "policies" / f"{steps:09d}.safetensors", policy.to_bytes())

    def save_checkpoint(self, archive: Archive, steps: int) -> None:
        path = self.folder / "checkpoints" / f"{steps:09d}.safetensors"
        with suppress(FileNotFoundError):  # One is there only if it was too damaged to resume from.
            path.rename(path.with_suffix(f".damaged-{secrets.token_hex(2)}"))
        write_whole(path, archive.to_bytes())

    def log(self, row: dict[str, Any]) -> None:
        with (self.folder / "episodes.jsonl").open("a+b") as file:
            is_torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * is_torn + json.dumps(row).encode() + b"\n")

    @property
    def history(self) -> list[dict[str, Any]]:
        """A row for each training episode, less those that a resumed run went back on."""
        return read_history(self.folder / "episodes.jsonl")

    @property
    def policies(self) -> list[Path]:
        """The policies that the run has delivered, named by the steps taken until then."""
        return _numbered(self.folder / "policies")

    @property
    def checkpoints(self) -> list[Path]:
        return _numbered(self.folder / "checkpoints")

    def archives(self) -> Iterator[Archive]:
        """The checkpoints that are whole, oldest first. There may be none, though files exist."""
        return whole_archives(self.checkpoints)

    def policy(self, which: int = -1) -> Policy:
        """The policy that the run delivers; or with 0, the one that it started from.

        An earlier policy never stands in for a damaged one: it would move the robot otherwise.
        """
        if not (paths := self.policies):
            raise OtilError(f"{self.folder} has no policy: it should be a run's folder")
        try:
            policy = Policy.from_bytes(paths[which].read_bytes())
        except OtilError as error:
            fix = "; copy it again" + ", or remove it to use another" * (len(paths) > 1)
            raise OtilError(f"{paths[which]}: {error}{fix}") from error
        if policy.robot is None and (self.folder / "run.json").exists():
            return replace(policy, robot=self.about.get("robot"))
        return policy


def whole_archives(paths: list[Path]) -> Iterator[Archive]:
    """Read each file in turn. A damaged one is named on standard error, and left out."""
    for path in paths:
        try:
            yield Archive.from_bytes(path.read_bytes(), path)
        except DamagedError as error:
            logging.getLogger(__name__).warning("%s. It is left out.", readable(str(error)))


def _numbered(folder: Path) -> list[Path]:
    paths = folder.glob("*.safetensors")
    return sorted(p for p in paths if re.fullmatch("[0-9]{9}", p.stem) and p.is_file())


def write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error
