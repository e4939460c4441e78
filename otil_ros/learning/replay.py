"""The replay buffer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode, Outcome
from otil_ros.learning.settings import Settings
from otil_ros.policy.policy import Units


class Batch(NamedTuple):
    """In the network's units. The first `demos` rows are demos."""

    states: Tensor
    actions: Tensor
    returns: Tensor
    later_states: Tensor
    discounts: Tensor
    """What the value of `later_states` counts for: zero past a terminal state."""
    demos: int


class Replay:
    """The demos, kept for good, and after them a ring of the newest experience."""

    def __init__(
        self, demos: list[tuple[Episode, Floats]], units: Units, settings: Settings, device: str
    ) -> None:
        self._units, self._settings = units, settings
        self._widths = [len(units.mean), len(units.span), 1, len(units.mean), 1]
        self._demos, self._added = sum(len(episode) for episode, _ in demos), 0
        self._table = torch.empty((self._demos + settings.buffer, sum(self._widths)), device=device)
        if demos:
            self._table[: self._demos] = torch.cat([self._rows(*demo) for demo in demos])

    def add(self, episode: Episode, rewards: Floats) -> None:
        """Store an episode. Its rewards are shares of the largest reward."""
        rows = self._rows(episode, rewards)[-self._settings.buffer :]
        places = self._demos + (self._added + torch.arange(len(rows))) % self._settings.buffer
        self._table[places] = rows.to(self._table.device)
        self._added += len(rows)

    def batch(self) -> Batch:
        """A batch for an update, mixed as the settings say."""
        settings, size = self._settings, self._settings.batch
        if not settings.fill_buffer:
            return self.sample(size, 0)
        if settings.balanced:
            return self.sample(size, round(size * settings.demo_share))
        share = self._demos / (self._demos + min(self._added, settings.buffer))
        return self.sample(size, int((torch.rand(size) < share).sum()))

    def sample(self, size: int, demos: int) -> Batch:
        places = torch.empty(size, dtype=torch.int64, device=self._table.device)
        if demos:
            places[:demos].random_(self._demos)
        if size > demos:
            end = self._demos + min(self._added, self._settings.buffer)
            places[demos:].random_(self._demos, end)
        states, actions, returns, later, discounts = self._table.index_select(
            0, places
        ).split_with_sizes(self._widths, dim=1)
        return Batch(states, actions, returns, later, discounts, demos)

    def _rows(self, episode: Episode, rewards: Floats) -> Tensor:
        gamma, units = self._settings.gamma, self._units
        goes_on = np.ones(len(episode))
        if episode.outcome in (Outcome.SUCCESS, Outcome.FAILURE):
            goes_on[-1] = 0
        if episode.outcome == Outcome.SUCCESS:  # As good as the best reward for ever after.
            rewards = np.append(rewards[:-1], rewards[-1] + gamma / (1 - gamma))
        # A sum stops at the episode's end and at a hole.
        joined = np.append((episode.next_states[:-1] == episode.states[1:]).all(axis=1), False)
        last = np.arange(len(episode))
        returns, discounts = rewards.astype(float), np.full(len(episode), gamma)
        for _ in range(self._settings.lookahead - 1):
            more = joined[last]
            last = last + more
            returns += more * discounts * rewards[last]
            discounts *= np.where(more, gamma, 1.0)
        columns = [
            units.inputs(episode.states),
            np.clip(units.actions(episode.actions, episode.states), -1, 1),
            returns,
            units.inputs(episode.next_states[last]),
            discounts * goes_on[last],
        ]
        return torch.as_tensor(np.column_stack(columns), dtype=torch.float32)
