"""The one training loop. It does not know where its episodes come from."""

import math
from collections.abc import Generator
from typing import Any, Protocol

import numpy as np
import torch

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode
from otil_ros.demos.objective import Objective
from otil_ros.errors import OtilError
from otil_ros.learning.methods import METHODS
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings
from otil_ros.learning.units import fit_units
from otil_ros.policy.policy import Policy
from otil_ros.policy.run import Run

SAVE_EVERY = 2000  # Steps.


class Source(Protocol):
    def collect(self, policy: Policy, most: int) -> list[Episode]:
        """Let the policy act, and return whole episodes. `most` steps are all that is needed."""


class Learner:
    """`limits` are the lowest and highest command; they may be infinite."""

    def __init__(
        self,
        objective: Objective,
        signature: dict[str, Any],
        limits: tuple[Floats, Floats],
        method: str = "pwil",
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        if not signature["action"]:
            raise OtilError("training needs demos with actions, and these have states only")
        _require_device(device)
        torch.set_num_threads(1)  # The networks are too small to gain from more.
        torch.manual_seed(seed)
        self._settings = settings = Settings()
        self._signature = signature
        self._units = fit_units(objective, *limits)
        self._labels = METHODS[method].labels(objective, settings)
        self._updates = METHODS[method].updates(
            len(signature["state"]), len(signature["action"]), settings, device
        )
        demos = [(demo, self._labels.demo(demo)) for demo in objective.demos]
        self._replay = Replay(demos, self._units, settings, device)
        rate = signature.get("rate")
        self._smoothing = math.exp(-1 / (rate * settings.noise_seconds)) if rate else 0.0

    def train(self, source: Source | None, steps: int, run: Run) -> Generator[int, None, None]:
        """Clone the demos, then learn from `source`. Yields the steps taken, after each episode.

        However it ends, the run holds the newest policy.
        """
        self._updates.start(self._replay)
        run.save(self._delivered(), 0)
        taken = saved = 0
        try:
            while source and taken < steps:
                for episode in source.collect(self._exploring(), steps - taken):
                    rewards = self._labels.experience(episode)
                    self._replay.add(episode, rewards)
                    taken += len(episode)
                    run.log(_row(taken, episode, rewards))
                    for _ in range(len(episode)):
                        self._updates.update(self._replay)
                if taken - saved >= SAVE_EVERY:
                    run.save(self._delivered(), saved := taken)
                yield taken
        finally:
            if taken > saved:
                run.save(self._delivered(), taken)

    def _exploring(self) -> Policy:
        layers = self._updates.weights(averaged=False)
        return Policy(self._signature, self._units, layers, self._settings.noise, self._smoothing)

    def _delivered(self) -> Policy:
        return Policy(self._signature, self._units, self._updates.weights(averaged=True))


def _row(taken: int, episode: Episode, rewards: Floats) -> dict[str, Any]:
    return {
        "steps": taken,
        "length": len(episode),
        "mean_reward": float(np.mean(rewards)),
        "outcome": episode.outcome.name.lower(),
    }


def _require_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise OtilError(
            f"the device {device!r} cannot be used: {str(error).splitlines()[0]}"
        ) from error
