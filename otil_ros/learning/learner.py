"""The one training loop. It does not know where its episodes come from."""

import math
from collections.abc import Generator
from dataclasses import asdict, replace
from typing import Any, Protocol

import numpy as np

from otil_ros.demos.episode import Episode, Outcome
from otil_ros.learning.agent import Agent
from otil_ros.learning.checkpoint import Checkpoint
from otil_ros.learning.selection import Selection, trial_episodes
from otil_ros.policy.policy import Policy
from otil_ros.policy.run import Run


class Source(Protocol):
    def collect(self, policy: Policy, most: int) -> list[Episode]:
        """Let the policy act, and return episodes with no step missing. `most` steps will do."""


class Learner:
    """Trains an agent into a run's folder, from the folder's last checkpoint if it has one."""

    def __init__(self, agent: Agent, run: Run) -> None:
        self.taken = self._saved = 0
        self.relabelled = False
        self.agent, self.run = agent, run
        self._selection = Selection()
        self._unsaved: list[Episode] = []
        self._lock = run.lock()
        if run.checkpoints:
            self._resume()
        else:
            agent.start()
            if not run.policies:
                run.save(agent.candidate(), 0)

    def close(self) -> None:
        self._lock.close()

    def train(self, source: Source, steps: int) -> Generator[int, None, None]:
        """Learn until `steps` are taken in all. Yields the count after each episode."""
        episodes = trial_episodes(self.agent.objective.horizon, steps)
        reserved = episodes * self.agent.objective.horizon
        try:
            while self.taken < steps:
                if self.taken >= min(self._selection.due, steps - reserved):
                    is_last = steps - self.taken <= reserved
                    yield from self._trial(source, steps, math.inf if is_last else episodes)
                    self._selection.schedule(self.taken, reserved)
                    self._checkpoint()
                else:
                    policy = replace(self.agent.exploring(), version=2 * self.taken)
                    for episode in source.collect(policy, steps - reserved - self.taken):
                        self._learn(episode, trial=False)
                    yield self.taken
        finally:
            self._checkpoint()

    def _trial(self, source: Source, steps: int, episodes: float) -> Generator[int, None, None]:
        """The first trial measures the policy already delivered; later ones challenge it."""
        is_first = self._selection.best is None
        candidate = self.run.policy() if is_first else self.agent.candidate()
        policy = replace(self.agent.on_trial(candidate), version=2 * self.taken + 1)
        scores: list[float] = []
        has_driven = False  # A robot may already have begun an episode with the policy before.
        while len(scores) < episodes and (self.taken < steps or not has_driven):
            for episode in source.collect(policy, steps - self.taken):
                on_trial = episode.policy == policy.version
                has_driven |= on_trial
                episode = self._learn(episode, on_trial)
                if on_trial and episode.outcome != Outcome.STOPPED:
                    scores.append(self.agent.objective.merit(episode))
            yield self.taken
        if scores and self._selection.judge(scores) and not is_first:
            self.run.save(candidate, self.taken)

    def _learn(self, episode: Episode, trial: bool) -> Episode:
        objective = self.agent.objective
        if episode.rewards is None:
            episode = replace(episode, rewards=objective.rewards(episode))
        self._unsaved.append(episode)
        before, self.taken = self.taken, self.taken + len(episode)
        self.run.log(_row(self.taken, episode, objective.alpha, trial))
        self.agent.learn(episode, before)
        return episode

    def _checkpoint(self) -> None:
        if self.taken > self._saved:
            about = {
                "steps": self.taken,
                "reward_fingerprint": self.agent.objective.fingerprint,
                "selection": asdict(self._selection),
            }
            checkpoint = Checkpoint(about, self.agent.arrays(), self._unsaved)
            self.run.save_checkpoint(checkpoint.to_bytes(), self.taken)
            self._unsaved, self._saved = [], self.taken

    def _resume(self) -> None:
        objective, episodes = self.agent.objective, []
        for path in self.run.checkpoints:
            last = Checkpoint.read(path)
            is_current = last.about["reward_fingerprint"] == objective.fingerprint
            episodes += [
                e if is_current else replace(e, rewards=objective.rewards(e)) for e in last.episodes
            ]
        self.agent.restore(self.run.policy().units, last.tensors, episodes)
        self.taken = self._saved = last.about["steps"]
        self.relabelled = not is_current
        if is_current:  # Otherwise old scores mean nothing, and the delivered policy is tried anew.
            self._selection = Selection(**last.about["selection"])


def _row(taken: int, episode: Episode, alpha: float, trial: bool) -> dict[str, Any]:
    assert episode.rewards is not None
    return {
        "steps": taken,
        "length": len(episode),
        "mean_reward": float(np.mean(episode.rewards)) / alpha,
        "outcome": episode.outcome.name.lower(),
        "trial": trial,
    }
