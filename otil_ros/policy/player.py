"""Steps through an episode with a policy."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.policy.policy import Policy
from otil_ros.rewards.phases import Progress
from otil_ros.vision.binding import Observer


class Player:
    """Gives a command at each tick, whatever is planned inside. With `rng`, it explores."""

    def __init__(self, policy: Policy, rng: np.random.Generator | None = None) -> None:
        self.policy = policy
        self._rng = rng
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        units = self.policy.units
        self._observe = Observer(self.policy.encoder)
        self._progress = Progress(units.phases) if units.phases else None
        self._draws = self._rng.standard_normal(len(units.span)) if self._rng else None
        self.cut()

    def cut(self) -> None:
        """Drop what was planned, since someone else has moved the robot."""
        self._tick = 0

    def act(self, observation: Floats | Mapping[str, Any]) -> Floats:
        policy, units = self.policy, self.policy.units
        state = np.asarray(self._observe(observation), np.float64)
        if state.shape != units.mean.shape or not np.isfinite(state).all():
            raise OtilError(f"an observation must be {len(units.mean)} finite numbers")
        position = self._progress.position(state) if self._progress else 0
        tick, self._tick = self._tick, (self._tick + 1) % policy.period
        if tick == 0:
            inputs = units.inputs(state, position)
            plan = policy.choose(inputs)
            correction = policy.correction(inputs, plan.mean(axis=0), self._draw())
            self._plan = units.commands(plan + correction, state)
        return units.decided(self._plan[tick])

    def _draw(self) -> Floats | None:
        if self._rng and self._draws is not None:
            kept, fresh = self.policy.smoothing, self._rng.standard_normal(len(self._draws))
            self._draws = kept * self._draws + math.sqrt(1 - kept**2) * fresh
        return self._draws
