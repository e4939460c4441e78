"""The folder that a training run leaves."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otil_ros.errors import OtilError
from otil_ros.policy.policy import Policy

FORMAT = 1


def claim_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise OtilError(f"{folder} is not empty, and a run is never overwritten: name a new folder")


@dataclass(frozen=True)
class Run:
    """`run.json` says what was trained, and the newest file in `policies/` is the result.

    Files are only ever added, so a run that is killed still delivers what it had.
    """

    folder: Path

    @classmethod
    def create(cls, folder: Path, about: dict[str, Any]) -> "Run":
        claim_folder(folder)
        (folder / "policies").mkdir()
        with (folder / "run.json").open("x", encoding="utf-8") as file:
            json.dump({"format": FORMAT, **about}, file, indent=2)
        return cls(folder)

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

    def save(self, policy: Policy, steps: int) -> None:
        """Make `policy` the one that the run delivers."""
        path = self.folder / "policies" / f"{steps:09d}.safetensors"
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            file.write(policy.to_bytes())
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)

    def log(self, row: dict[str, Any]) -> None:
        with (self.folder / "episodes.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(row), file=file)

    @property
    def history(self) -> list[dict[str, Any]]:
        """A row for each training episode."""
        lines = (self.folder / "episodes.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]

    @property
    def policies(self) -> list[Path]:
        """The policies that the run has delivered. The first is the behaviour clone."""
        if not (paths := sorted(self.folder.glob("policies/*.safetensors"))):
            raise OtilError(f"{self.folder} has no policy: it should be a run's folder")
        return paths

    def policy(self) -> Policy:
        return Policy.from_bytes(self.policies[-1].read_bytes())

    def clone(self) -> Policy:
        return Policy.from_bytes(self.policies[0].read_bytes())
