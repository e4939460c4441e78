"""The folder that a training run leaves."""

import fcntl
import json
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from otil_ros.episodes.archive import Archive
from otil_ros.errors import OtilError
from otil_ros.policy.policy import Policy

FORMAT = 1


def claim_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise OtilError(f"{folder} is not empty, and a run is never overwritten: name a new folder")


@dataclass(frozen=True)
class Run:
    """`run.json` says what is trained, and the newest file in `policies/` is the result.

    Each file is written whole or not at all, so a killed run still delivers.
    """

    folder: Path

    @classmethod
    def create(cls, folder: Path, about: dict[str, Any]) -> "Run":
        claim_folder(folder)
        about = {"format": FORMAT, "id": 1 + secrets.randbelow(2**20), **about}
        write_whole(folder / "run.json", json.dumps(about, indent=2).encode())
        return cls(folder)

    @classmethod
    def open(cls, folder: Path, identity: dict[str, Any], about: dict[str, Any]) -> "Run":
        """The run in a folder, if it has the same `identity`; or a new one in an empty folder."""
        if not (folder / "run.json").exists():
            return cls.create(folder, identity | about)
        run = cls(folder)
        for key, value in identity.items():
            if run.about.get(key) != value:
                what = {"signature": "robot or task", "start": "policy to start from"}.get(key, key)
                raise OtilError(
                    f"{folder} holds a run with another {what}, "
                    "and a run is never overwritten: name a new folder"
                )
        return run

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
        path = self.folder / "run.json"
        if not path.is_file():
            raise OtilError(f"{self.folder} is not a run's folder: it has no run.json")
        try:
            about: dict[str, Any] = json.loads(path.read_bytes())
            version = about["format"]
        except (ValueError, KeyError, TypeError) as error:
            raise OtilError(f"{path} is damaged: {error}") from error
        if version != FORMAT:
            raise OtilError(f"{path} has format {version}, and this version reads {FORMAT}")
        return about

    def update(self, about: dict[str, Any]) -> None:
        """A resumed run may have other limits, demos or settings."""
        write_whole(self.folder / "run.json", json.dumps(self.about | about, indent=2).encode())

    def save(self, policy: Policy, steps: int) -> None:
        """Make `policy` the one that the run delivers."""
        steps = max([steps, *(int(path.stem) + 1 for path in self.policies[-1:])])
        write_whole(self.folder / "policies" / f"{steps:09d}.safetensors", policy.to_bytes())

    def save_checkpoint(self, archive: Archive, steps: int) -> None:
        write_whole(self.folder / "checkpoints" / f"{steps:09d}.safetensors", archive.to_bytes())

    def log(self, row: dict[str, Any]) -> None:
        with (self.folder / "episodes.jsonl").open("a+b") as file:
            is_torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * is_torn + json.dumps(row).encode() + b"\n")

    @property
    def history(self) -> list[dict[str, Any]]:
        """A row for each training episode, less those that a resumed run went back on."""
        rows: list[dict[str, Any]] = []
        path = self.folder / "episodes.jsonl"
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError):  # A full disk leaves half a row.
                row = json.loads(line)
                while rows and rows[-1]["steps"] > row["steps"] - row["length"]:
                    rows.pop()
                rows.append(row)
        return rows

    @property
    def policies(self) -> list[Path]:
        """The policies that the run has delivered, named by the steps taken until then."""
        return sorted(self.folder.glob("policies/[0-9]*.safetensors"))

    @property
    def checkpoints(self) -> list[Path]:
        return sorted(self.folder.glob("checkpoints/[0-9]*.safetensors"))

    def policy(self, which: int = -1) -> Policy:
        """The policy that the run delivers; or with 0, the one that it started from."""
        if not self.policies:
            raise OtilError(f"{self.folder} has no policy: it should be a run's folder")
        return Policy.from_bytes(self.policies[which].read_bytes())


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
