"""What a user chooses about a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plan:
    algo: str = "pwil"
    words: Sequence[str] = ()
    """Settings, as NAME=VALUE or the name of a preset."""
    seed: int = 0
    device: str = "cpu"
    start: Path | None = None
    """A run to fine-tune from."""
