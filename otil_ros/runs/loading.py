"""A run's policy, for a user's own loop."""

from pathlib import Path

from otil_ros.policy.player import Player
from otil_ros.runs.run import Run


def load_policy(folder: str | Path) -> Player:
    """The delivered policy. Call `reset()` for each episode, and `act(observation)` each tick."""
    return Player(Run(Path(folder).expanduser()).policy())
