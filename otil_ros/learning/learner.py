"""The one training loop. It does not know where its episodes come from."""

from collections.abc import Callable, Generator
from dataclasses import asdict, replace
from typing import Any, Protocol

import numpy as np

from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.learning.agent import Agent
from otil_ros.learning.checkpoints import Checkpoint, begin, demos_fingerprint
from otil_ros.learning.schedule import Schedule
from otil_ros.learning.selection import Selection
from otil_ros.policy.policy import Policy
from otil_ros.runs.run import Run

Progress = Generator[int, None, None]


class Source(Protocol):
    """Acts while the learner updates."""

    def request(self, policy: Policy, episodes: int, longest: int, most: int) -> None:
        """Ask for episodes of up to `longest` steps each, and `most` in all. It is only a hint."""

    def collect(self) -> list[Episode]:
        """Wait for at least one episode, with no step missing."""


class Learner:
    """Trains an agent into a run's folder, from the folder's last checkpoint if it has one.

    `first` is the policy to deliver until a better is found, if the agent has already begun.
    """

    def __init__(self, agent: Agent, run: Run, first: Policy | None = None) -> None:
        self.taken = self._saved = self._unlearned = 0
        self.relabelled = False
        self.agent, self.run = agent, run
        self.restored: set[str] = set()
        """The names of the episodes that came back from checkpoints."""
        self.trials: dict[str, list[Episode]] = {"clone": [], "delivered": []}
        """The episodes on which the first policy and the delivered one were judged."""
        self.on_episode: Callable[[dict[str, Any]], None] = lambda row: None
        self.selection = Selection()
        self._unsaved: list[Episode] = []
        self._lock = run.lock()
        if checkpoint := Checkpoint.read(run):
            self._resume(checkpoint)
        elif not first:
            agent.start()
        if not run.policies:
            run.save(first or agent.candidate(), 0)

    def close(self) -> None:
        self._lock.close()

    @property
    def verdict(self) -> str:
        if not self.selection.trials:
            return "The policy has had no trial"
        trial = self.selection.trials[self.selection.delivered]
        how = "ended as the demos do" if self.agent.objective.has_end else "went on as the demos do"
        return f"{trial.as_demos} of {trial.episodes} trials {how}"

    def schedule(self, steps: int | None) -> Schedule:
        return Schedule(self.agent.objective, self.agent.settings, self.agent.period, steps)

    def train(self, source: Source, steps: int | None = None) -> Progress:
        """Learn until `steps` are taken in all, or else until it converges. Yields the count."""
        schedule, selection = self.schedule(steps), self.selection
        reserved = schedule.trial_episodes * self.agent.objective.horizon
        try:
            while self.taken < schedule.steps and (
                steps is not None or not selection.has_converged
            ):
                left = min(selection.due, schedule.steps - reserved) - self.taken
                if left <= 0:
                    yield from self._trial(source, schedule)
                    selection.due = self.taken + schedule.round - reserved
                    self._checkpoint()
                    continue
                longest = schedule.exploring(self.taken)
                policy = replace(self.agent.exploring(), version=2 * self.taken)
                most = schedule.steps - reserved - self.taken
                source.request(policy, max(schedule.batch // longest, 1), longest, most)
                self._take(source, schedule, None)
                yield self.taken
        finally:
            self._checkpoint()

    def _trial(self, source: Source, schedule: Schedule) -> Progress:
        """The first measures the policy already delivered. The last takes all the steps left."""
        objective, wanted = self.agent.objective, schedule.trial_episodes
        is_first = not self.selection.trials
        is_last = schedule.steps - self.taken <= wanted * objective.horizon
        if is_last:
            self._learn(schedule)
        candidate = self.run.policy() if is_first else self.agent.candidate()
        policy = replace(
            candidate, version=2 * self.taken + 1, noise=self.agent.settings.trial_noise
        )
        judged: list[Episode] = []
        driven = 0  # A robot may already have begun an episode with the policy before.
        while (self.taken < schedule.steps or not driven) and (is_last or driven < wanted):
            count = max(min(schedule.batch // objective.horizon, wanted - driven), 1)
            source.request(policy, count, schedule.whole, max(schedule.steps - self.taken, 1))
            own = self._take(source, schedule, policy.version)
            driven += len(own)
            judged += _judged(own, schedule.whole)
            yield self.taken
        best = objective.alpha * objective.horizon
        verdicts = [objective.ended_as_demos(each) for each in judged]
        returns = [objective.total(_paid(each), each.outcome) / best for each in judged]
        if judged and self.selection.judge(policy.version, verdicts, returns):
            self.trials["delivered"] = judged
            if is_first:
                self.trials["clone"] = judged
            else:
                self.run.save(candidate, self.taken)

    def _learn(self, schedule: Schedule) -> None:
        count, self._unlearned = schedule.updates(self._unlearned), 0
        self.agent.learn(count)

    def _take(self, source: Source, schedule: Schedule, trial: int | None) -> list[Episode]:
        """Update while the source acts, then store what it gives. Returns the trial's episodes."""
        self._learn(schedule)
        objective, own = self.agent.objective, []
        for raw in source.collect():
            episode = replace(raw, rewards=objective.rewards(raw))
            self._unsaved.append(episode)
            self.taken += len(episode)
            self._unlearned += len(episode)
            self.agent.add(episode)
            is_trial = trial is not None and episode.policy == trial
            own += [episode] * is_trial
            row = {
                "steps": self.taken,
                "length": len(episode),
                "mean_reward": float(_paid(episode).mean()) / objective.alpha,
                "distance": objective.distance(_paid(episode)),
                "corrected": int(episode.corrected.sum()),
                "outcome": episode.outcome.name.lower(),
                "as_demos": objective.ended_as_demos(episode),
                "trial": is_trial,
            }
            self.run.log(row)
            self.on_episode(row)
        return own

    def _checkpoint(self) -> None:
        if self.taken > self._saved:
            about = {
                "steps": self.taken,
                "unlearned": self._unlearned,
                "choice": asdict(self.selection),
            }
            Checkpoint.write(self.run, self.agent, about, self._unsaved)
            self._unsaved, self._saved = [], self.taken

    def _resume(self, checkpoint: Checkpoint) -> None:
        """New demos are cloned anew. The experience is kept, whatever has changed."""
        agent, about, episodes = self.agent, checkpoint.about, checkpoint.episodes
        objective = agent.objective
        if checkpoint.policy and about["demos_fingerprint"] == demos_fingerprint(objective):
            agent.take_up(checkpoint.policy, checkpoint.tensors, about["updates"])
            self._unlearned = about["unlearned"]
        elif checkpoint.policy:
            agent.start()
        else:
            begin(agent, self.run.policy())
        self.relabelled = checkpoint.fingerprints != {objective.fingerprint}
        if self.relabelled:
            episodes = [replace(each, rewards=objective.rewards(each)) for each in episodes]
        for episode in episodes:
            agent.add(episode)
        self.taken = self._saved = about["steps"]
        self.restored = {episode.name for episode in episodes}
        # Under another reward old scores mean nothing, and the delivered policy is tried anew.
        if "choice" in about and about["reward_fingerprint"] == objective.fingerprint:
            self.selection = Selection(**about["choice"])
        trials = self.selection.trials
        for name, at in (("clone", 0), ("delivered", self.selection.delivered)) if trials else ():
            own = [each for each in episodes if each.policy == trials[at].version]
            self.trials[name] = _judged(own, self.schedule(None).whole)


def _paid(episode: Episode) -> np.ndarray:
    assert episode.rewards is not None
    return episode.rewards


def _judged(episodes: list[Episode], whole: int) -> list[Episode]:
    """A policy has failed where a person takes over. An episode that was cut short says nothing."""
    return [
        replace(each[: each.corrected.argmax() + 1], outcome=Outcome.FAILURE)
        if each.corrected.any()
        else each
        for each in episodes
        if each.corrected.any() or each.outcome != Outcome.STOPPED or len(each) >= whole
    ]
