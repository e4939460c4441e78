"""An episode as the critic sees it: a decision that starts at each of its steps."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.policy.policy import Policy


@dataclass(frozen=True)
class Decisions:
    """An action is the mean of what was sent during the decision, whoever chose it."""

    observations: Floats
    """The inputs, the share of the horizon that has gone, and the clone's plan. It has a last row
    for the state in which the episode ended."""
    actions: Floats
    outcome: Outcome
    corrected: Mask
    period: int
    ends: Indices
    """For each step, the one after its unbroken stretch."""

    @classmethod
    def of(cls, episode: Episode, policy: Policy, horizon: int) -> "Decisions":
        units, period, count = policy.units, policy.period, len(episode)
        states = np.vstack([episode.states, episode.next_states[-1]])
        inputs, steps = units.follow(states), np.arange(count + 1)
        holes = np.flatnonzero((episode.next_states[:-1] != episode.states[1:]).any(axis=1))
        ends = np.append(holes + 1, count)[np.searchsorted(holes, steps[:-1])]
        during = np.minimum(steps[:-1, None] + np.arange(period), ends[:, None] - 1)
        actions = units.actions(episode.actions[during].mean(axis=1), episode.states)

        planned = np.zeros((count + 1, len(units.span)))
        if policy.clone:  # As a player with no chooser would have had it.
            made, ticks = np.divmod(steps, period)
            starts = slice(None, None, period)
            plans = units.commands(policy.plan(inputs[starts]), states[starts, None])
            ahead = plans[made[:, None], ticks[:, None] + np.arange(period)]
            planned = units.actions(ahead.mean(axis=1), states)
        clock = np.minimum(steps / horizon, 1) * 2 * bool(units.phases)
        observations = np.column_stack([inputs, clock, planned])
        return cls(observations, actions, episode.outcome, episode.corrected, period, ends)

    def ahead(self, rewards: Floats, gamma: float, count: int) -> tuple[Floats, Indices, Floats]:
        """From each step, over `count` decisions: the return, the step reached, and its discount.

        A decision's reward is the mean of its steps'. A sum stops at a hole, and at the end.
        """
        steps, per_step = np.arange(len(rewards)), gamma ** (1 / self.period)
        rewards = rewards / self.period
        if self.outcome == Outcome.SUCCESS:  # As good as the best reward for ever after.
            rewards[-1] += per_step / (1 - per_step) / self.period
        reached = np.minimum(steps + count * self.period, self._last_known())
        window = steps[:, None] + np.arange(count * self.period)
        paid = rewards[np.minimum(window, len(rewards) - 1)] * (window < reached[:, None])
        is_over = (reached == len(rewards)) & (self.outcome in (Outcome.SUCCESS, Outcome.FAILURE))
        discounts = per_step ** (reached - steps) * ~is_over
        return paid @ per_step ** np.arange(window.shape[1]), reached, discounts

    def _last_known(self) -> Indices:
        """Before a hole, the last state that has a row. Its own step then leads nowhere."""
        return np.where(self.ends < len(self.ends), self.ends - 1, self.ends)
