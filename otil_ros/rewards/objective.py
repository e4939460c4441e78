"""The reward that a set of demos defines. Scoring, the reward node and training all use it."""

import hashlib
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.demos.load import Demos
from otil_ros.demos.rest import pad
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.rewards.distance import TooLarge, spread
from otil_ros.rewards.importance import floors, have_an_end
from otil_ros.rewards.nearest import Nearest
from otil_ros.rewards.ordered import Ordered
from otil_ros.rewards.phases import Phases
from otil_ros.rewards.pwil import PWIL
from otil_ros.robot.file import validated
from otil_ros.robot.reward_spec import RewardSpec

# With no `beta` and no order, being one of the demos' steps out of place costs a factor of
# exp(-STRIDE_COST), within these limits. Jerky motion thus gets a broad reward.
STRIDE_COST, BETA_RANGE = 1.0, (1.5, 4.0)
ORDERED_BETA = 1.0  # Its distances are already in units of how much the demos differ.
LAST_STEPS = 3  # A verdict is that of most of these, so that a sensor's noise does not decide it.
NEAR = 1.0  # A task with no end is done as the demos do within this mean distance.


@dataclass(frozen=True)
class Score:
    steps: int
    episode_return: float
    greedy_cost: float
    wasserstein: float | None
    """None past the exact solver's limit."""

    def as_json(self) -> dict[str, float | None]:
        return {
            "steps": self.steps,
            "return": self.episode_return,
            "greedy_cost": self.greedy_cost,
            "wasserstein": self.wasserstein,
        }


@dataclass(frozen=True)
class Matches:
    """For each step of an episode: its reward, and the step of a demo that it was matched to."""

    rewards: Floats
    demos: Indices
    steps: Indices
    gaps: Floats
    """How far each coordinate was from that step's, in the distance's units."""


class Objective:
    """PWIL on the demos, with the rules for episodes and demos that are not T steps long.

    `overrides` replace keys of the robot file's `reward`. With no robot file, T is `horizon` or
    else the length of the longest demo, and demos that have no end are pooled as in the paper.
    """

    def __init__(
        self, demos: Demos, horizon: int | None = None, overrides: dict[str, Any] | None = None
    ) -> None:
        self.layout = layout = demos.layout
        self.horizon = layout.robot.steps if layout else horizon or max(map(len, demos.episodes))
        states = np.vstack([demo.states for demo in demos.episodes])
        self.has_end = have_an_end(demos, self.horizon, spread(states, 0.01 if layout else 0))
        plain = RewardSpec(match="nearest" if self.has_end else "pooled", min_scale=0)
        given = layout.robot.reward if layout else plain
        self.settings = settings = validated(
            RewardSpec, given.model_dump() | (overrides or {}), "a setting"
        )
        self.alpha = settings.alpha
        self.recorded = demos.episodes
        self.demos = [self._at_rest(demo)[:: settings.subsample] for demo in demos.episodes]
        self.has_actions = demos.widths[1] > 0
        self.state_only = settings.state_only or not self.has_actions
        self.ends_early = any(demo.outcome == Outcome.SUCCESS for demo in self.demos)
        self._is_ordered = self.has_end and settings.order and settings.match == "nearest"

        groups = [self.atoms(demo) for demo in self.demos]
        scale = spread(np.vstack(groups), settings.min_scale)
        usual = float(np.clip(STRIDE_COST / _stride(self.demos, scale), *BETA_RANGE))
        self.beta = settings.beta or (ORDERED_BETA if self._is_ordered else round(usual, 2))
        if not settings.standardise:
            scale = np.ones_like(scale)
        weights = layout.weights[: len(scale)] if layout else np.ones_like(scale)
        self.scale = scale * math.sqrt(np.mean(weights**2)) / weights
        self._groups = groups = [np.vstack(groups)] if settings.match == "pooled" else groups
        self._coupling = cache(self._couple)
        self._ordered = self._order(demos, scale, weights) if self.has_end else None
        self._reward: Ordered | Nearest = (
            self._ordered
            if self._ordered and self._is_ordered
            else Nearest([self._coupling(at) for at in range(len(groups))])
        )
        # Rounded, so that two machines agree whatever their last bits.
        head = [self.horizon, self.alpha, self.beta, settings.capacity, self._is_ordered]
        parts = (np.array([*head, *map(len, groups)]), self.scale, *groups)
        data = b"".join(part.astype(np.float32).tobytes() for part in parts)
        self.fingerprint = hashlib.sha256(data).hexdigest()[:16]

    def _couple(self, group: int) -> PWIL:
        atoms, fills = self._groups[group], self.settings.capacity
        return PWIL(atoms, self.horizon, self.alpha, self.beta, self.scale, fills)

    def _order(self, demos: Demos, scale: Floats, weights: Floats) -> Ordered:
        settings, paths = self.settings, []
        for demo in self.recorded:
            rested = self._at_rest(demo)
            held = np.concatenate([demo.next_states[-1], demo.actions[-1]])[: len(scale)]
            rest = self.atoms(rested)[-1] if len(rested) > len(demo) else held
            paths.append(np.vstack([self.atoms(demo), rest]))
        # A user's weights can only add to what is worked out, so they count by their root.
        least = floors(demos, paths, scale, settings.min_scale) / np.sqrt(weights)
        return Ordered(
            paths,
            least,
            demos.widths[0],
            self.horizon,
            self.alpha,
            self.beta,
            settings.capacity,
            settings.subsample,
        )

    @property
    def phases(self) -> Phases | None:
        """Of a task that has an end."""
        return self._ordered.phases if self._ordered else None

    def _at_rest(self, episode: Episode) -> Episode:
        return pad(episode, self.layout) if self.layout else episode

    def atoms(self, episode: Episode) -> Floats:
        return episode.states if self.state_only else episode.atoms

    def reset(self) -> None:
        self._reward.reset()

    def step(self, state: Floats, action: Floats) -> float:
        return self._reward.step(state if self.state_only else np.concatenate([state, action]))

    def rewards(self, episode: Episode) -> Floats:
        """One reward for each step, from full capacity."""
        return self._reward.play(self.atoms(episode))

    def progress(self, episode: Episode) -> Floats:
        """How far through the task each step is, from 0 to 1."""
        if not (phases := self.phases):
            return np.minimum(np.arange(1, len(episode) + 1) / self.horizon, 1)
        return phases.follow(episode.states) / (len(phases) - 1)

    def finished(self, episode: Episode) -> Mask:
        """For each step, whether it leaves the job done."""
        if not self._ordered:
            return np.zeros(len(episode), bool)
        return self._ordered.finished(np.vstack([episode.states, episode.next_states[-1]]))[1:]

    def ended_as_demos(self, episode: Episode) -> bool:
        """The verdict on an episode, from the demos alone."""
        if episode.outcome in (Outcome.SUCCESS, Outcome.FAILURE):
            return episode.outcome == Outcome.SUCCESS
        if self.has_end:
            return bool(self.finished(episode)[-LAST_STEPS:].mean() > 0.5)
        rewards = self.rewards(episode) if episode.rewards is None else episode.rewards
        return self.distance(rewards) <= NEAR

    def total(self, rewards: Floats, outcome: Outcome) -> float:
        """An episode's return. A success is paid in full for the steps that it saved."""
        saved = max(self.horizon - len(rewards), 0) if outcome == Outcome.SUCCESS else 0
        return float(rewards.sum() + saved * self.alpha)

    def distance(self, rewards: Floats) -> float:
        """The mean distance that the steps were paid for, in the demos' deviations."""
        paid = np.log(np.maximum(rewards[: self.horizon] / self.alpha, 1e-300))
        return float(-paid.mean() / self.beta)

    def matches(self, episode: Episode) -> Matches:
        paid = episode if episode.rewards is not None else self._at_rest(episode)
        rewards, atoms = self.rewards(paid)[: self.horizon], self.atoms(paid)[: self.horizon]
        leader = self._reward.leader
        found = self._reward.matches(atoms) // (self.settings.subsample if self._is_ordered else 1)
        found = np.minimum(found, len(self._groups[leader]) - 1)
        found += sum(map(len, self._groups[:leader]))
        firsts = np.cumsum([0, *map(len, self.demos)])
        demos = np.searchsorted(firsts, found, side="right") - 1
        gaps = np.abs(atoms - np.vstack([self.atoms(demo) for demo in self.demos])[found])
        steps = (found - firsts[demos]) * self.settings.subsample
        return Matches(rewards, demos, steps, gaps / self.scale)

    def score(self, episode: Episode) -> Score:
        """The return, and the distances of the whole episode from the demos that it matched."""
        return self.measure(episode, self.earn(episode), self.leader)

    def earn(self, episode: Episode) -> float:
        """Pay the episode from full capacity, and give its return."""
        paid = episode if episode.rewards is not None else self._at_rest(episode)
        return self.total(self.rewards(paid), episode.outcome)

    @property
    def leader(self) -> int:
        """The demo, or pool of demos, that has paid most since the last reset."""
        return self._reward.leader

    def measure(self, episode: Episode, earned: float, leader: int) -> Score:
        """The slow part of `score`. It changes nothing, so any thread may run it."""
        matched, atoms = self._coupling(leader), self.atoms(self._at_rest(episode))
        try:
            exact = matched.wasserstein(atoms)
        except TooLarge:
            exact = None
        return Score(len(episode), earned, matched.greedy_cost(atoms), exact)


def _stride(demos: list[Episode], scale: Floats) -> float:
    changes = np.vstack([demo.next_states - demo.states for demo in demos])
    return max(math.sqrt(np.mean((changes / scale[: changes.shape[1]]) ** 2)), 1e-9)
