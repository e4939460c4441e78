"""The one training loop. It does not know where its episodes come from."""

from collections.abc import Callable, Generator
from dataclasses import asdict, replace
from itertools import cycle
from typing import Any, Protocol

import numpy as np

from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.learning.agent import Agent
from otil_ros.learning.lengths import Lengths, is_long
from otil_ros.learning.selection import Selection
from otil_ros.policy.policy import Policy
from otil_ros.runs.run import Run


class Source(Protocol):
    def collect(self, policy: Policy, most: int) -> list[Episode]:
        """Let the policy act, and return episodes with no step missing. `most` steps will do."""


class Learner:
    """Trains an agent into a run's folder, from the folder's last checkpoint if it has one.

    An agent that `has_started` already holds the policy to start from.
    """

    def __init__(self, agent: Agent, run: Run, has_started: bool = False) -> None:
        self.taken = self._saved = 0
        self.relabelled = False
        self.agent, self.run = agent, run
        self.restored: set[str] = set()
        """The names of the episodes that came back from checkpoints."""
        self.shown: Episode | None = None
        """An episode of the delivered policy; or failing that, the last."""
        self.on_episode: Callable[[dict[str, Any]], None] = lambda row: None
        self._lengths = Lengths(agent.objective, agent.settings.practice)
        # A trial that is cut short cannot show that a policy falls late, as young ones often do.
        self._selection = Selection(guarded=agent.settings.clone and is_long(agent.objective))
        self._unsaved: list[Episode] = []
        self._lock = run.lock()
        if run.checkpoints:
            self._resume()
        elif not has_started:
            agent.start()
        if not run.policies:
            run.save(agent.candidate(), 0)

    def close(self) -> None:
        self._lock.close()

    def train(self, source: Source, steps: int) -> Generator[int, None, None]:
        """Learn until `steps` are taken in all. Yields the count after each episode."""
        lengths = self._lengths.trial(steps)
        reserved = sum(lengths)
        try:
            while self.taken < steps:
                if self.taken >= min(self._selection.due, steps - reserved):
                    is_first, left = self._selection.best is None, steps - self.taken
                    if self._selection.guarded and (is_first or left >= 3 * reserved):
                        yield from self._defence(source, left, lengths)
                    if not (self._selection.guarded and is_first):
                        yield from self._trial(source, steps, lengths)
                    self._selection.schedule(self.taken, reserved)
                    self._checkpoint()
                else:
                    policy = replace(self.agent.exploring(), version=2 * self.taken)
                    most = min(self._lengths.exploring(self.taken), steps - reserved - self.taken)
                    for episode in source.collect(policy, most):
                        self._learn(episode, trial=False)
                    yield self.taken
        finally:
            self._checkpoint()

    def _defence(self, source: Source, left: int, lengths: list[int]) -> Generator[int, None, None]:
        """The guarded policy drives a whole episode as it is delivered, with no noise.

        Like a challenger it is scored on a trial's length, but paid only for as long as it lasts.
        """
        horizon = self.agent.objective.horizon
        policy = replace(self.run.policy(), version=2 * self.taken + 1)
        for episode in source.collect(policy, min(horizon, left)):
            self.shown = episode = self._learn(episode, trial=True)
            assert episode.rewards is not None
            lasted = len(episode) if episode.outcome == Outcome.FAILURE else horizon
            self._selection.defend(float(episode.rewards[: lengths[0]].mean()) * lasted)
        self._selection.schedule(self.taken, sum(lengths))  # The run may be stopped here.
        yield self.taken

    def _trial(self, source: Source, steps: int, lengths: list[int]) -> Generator[int, None, None]:
        """The first trial measures the policy already delivered; later ones challenge it.

        The last takes all the steps that are left.
        """
        is_first, is_last = self._selection.best is None, steps - self.taken < 2 * sum(lengths)
        candidate = self.run.policy() if is_first else self.agent.candidate()
        policy = replace(self.agent.on_trial(candidate), version=2 * self.taken + 1)
        judged: list[Episode] = []
        has_driven = False  # A robot may already have begun an episode with the policy before.
        for length in cycle(lengths):
            if (self.taken >= steps and has_driven) or (
                len(judged) >= len(lengths) and not is_last
            ):
                break
            for episode in source.collect(policy, min(length, max(steps - self.taken, 1))):
                on_trial = episode.policy == policy.version
                has_driven |= on_trial
                episode = self._learn(episode, on_trial)
                if on_trial and (episode.outcome != Outcome.STOPPED or len(episode) == length):
                    judged.append(_until_corrected(episode))
            yield self.taken
        scores = [self.agent.objective.merit(episode) for episode in judged]
        if scores and self._selection.judge(scores):
            self.shown = judged[0]
            if not is_first:
                self.run.save(candidate, self.taken)

    def _learn(self, episode: Episode, trial: bool) -> Episode:
        objective = self.agent.objective
        rewards = objective.rewards(episode)
        episode = replace(episode, rewards=rewards)
        self._unsaved.append(episode)
        self.shown = self.shown or episode
        before, self.taken = self.taken, self.taken + len(episode)
        row = {
            "steps": self.taken,
            "length": len(episode),
            "mean_reward": float(np.mean(rewards)) / objective.alpha,
            "distance": objective.distance(rewards),
            "corrected": int(episode.corrected.sum()),
            "outcome": episode.outcome.name.lower(),
            "trial": trial,
        }
        self.run.log(row)
        self.on_episode(row)
        self.agent.learn(episode, before)
        return episode

    def _checkpoint(self) -> None:
        if self.taken > self._saved:
            about = {
                "steps": self.taken,
                "reward_fingerprint": self.agent.objective.fingerprint,
                "selection": asdict(self._selection),
            }
            self.run.save_checkpoint(Archive(about, self._unsaved, self.agent.arrays()), self.taken)
            self._unsaved, self._saved = [], self.taken

    def _resume(self) -> None:
        objective, episodes = self.agent.objective, []
        for path in self.run.checkpoints:
            last = Archive.from_bytes(path.read_bytes(), path)
            is_current = last.about["reward_fingerprint"] == objective.fingerprint
            episodes += [
                e if is_current else replace(e, rewards=objective.rewards(e)) for e in last.episodes
            ]
        self.agent.restore(
            self.run.policy().units, [v for _, v in sorted(last.tensors.items())], episodes
        )
        self.taken = self._saved = last.about["steps"]
        self.relabelled, self.restored = not is_current, {episode.name for episode in episodes}
        self.shown = max(episodes[-3:], key=len)
        if is_current:  # Otherwise old scores mean nothing, and the delivered policy is tried anew.
            self._selection = Selection(**last.about["selection"])


def _until_corrected(episode: Episode) -> Episode:
    """In a trial, a policy has failed where a person takes over from it."""
    if not episode.corrected.any():
        return episode
    return replace(episode[: episode.corrected.argmax() + 1], outcome=Outcome.FAILURE)
