"""The replay buffer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.learning.decisions import Decisions
from otil_ros.learning.settings import Settings

CORRECTIONS = 20_000  # The newest steps of a person's that are kept beside the demos.
CORRECTION_WEIGHT = 3.0  # The pull towards what a person did in the policy's place.


class Batch(NamedTuple):
    """Decisions, in the networks' units. The first rows are demos or corrections."""

    states: Tensor
    """The inputs and the clock."""
    actions: Tensor
    planned: Tensor
    next_states: Tensor
    """After the one decision."""
    next_planned: Tensor
    later_states: Tensor
    """After the decisions that `returns` sums."""
    later_planned: Tensor
    rewards: Tensor
    returns: Tensor
    discounts: Tensor
    """What the value of `later_states` counts for: zero past a terminal state."""
    taught: Tensor
    """The actor's pull towards the action, where that is a person's."""


class _Ring:
    def __init__(self, first: int, size: int) -> None:
        self.first, self.size, self._added = first, size, 0

    def put(self, table: Tensor, rows: Tensor) -> None:
        rows = rows[-self.size :]
        table[self.first + (self._added + torch.arange(len(rows))) % self.size] = rows
        self._added += len(rows)

    @property
    def end(self) -> int:
        return self.first + min(self._added, self.size)


class Replay:
    """One table: the demos, kept for good; a ring of corrections; and a ring of experience."""

    def __init__(
        self, shown: int, state: int, action: int, settings: Settings, device: str
    ) -> None:
        """`shown` is the count of the demos' steps."""
        self._settings, self._device = settings, device
        self._widths = [state, action, action, state, action, state, action, 1, 1, 1, 1]
        self._corrections = _Ring(shown, CORRECTIONS)
        self._experience = _Ring(shown + CORRECTIONS, settings.buffer)
        self._own = self._experience.first
        size = self._experience.first + settings.buffer
        self._table = torch.empty((size, sum(self._widths)), device=device)

    def set_demos(self, demos: list[tuple[Decisions, Floats]]) -> None:
        if demos:
            rows = [self._rows(*demo, self._settings.demo_weight) for demo in demos]
            self._table[: self._corrections.first] = torch.cat(rows)

    def add(self, decisions: Decisions, rewards: Floats) -> None:
        """Store an episode. Its rewards are shares of the largest reward."""
        rows = self._rows(decisions, rewards)
        self._experience.put(self._table, rows)
        self._corrections.put(self._table, rows[np.flatnonzero(decisions.corrected).tolist()])

    def close_prior(self) -> None:
        """What was added so far came from another run, and gets half of each batch's experience."""
        self._own = self._experience.end

    def batch(self) -> Batch:
        """A batch for an update, mixed as the settings say."""
        settings, size, shown = self._settings, self._settings.batch, self._corrections.end
        demos = round(size * settings.demo_share)
        if not (settings.fill_buffer and shown):
            demos = 0
        elif not settings.balanced:
            share = shown / (shown + self._experience.end - self._experience.first)
            demos = int((torch.rand(size) < share).sum())
        rows = self._draw(size, demos)
        if not settings.blur:
            return self._split(rows)
        shares = torch.empty_like(rows[:, :1]).uniform_(0, settings.blur)
        batch = self._split(rows.lerp_(self._draw(size, 0 if demos < size else size), shares))
        noise = torch.randn_like(batch.states).mul_(0.75 * settings.blur)
        for states in (batch.states, batch.next_states, batch.later_states):
            states.add_(noise)
        return batch

    def sample(self, size: int, demos: int) -> Batch:
        return self._split(self._draw(size, demos))

    def _draw(self, size: int, demos: int) -> Tensor:
        places = torch.empty(size, dtype=torch.int64, device=self._device)
        if demos:
            places[:demos].random_(self._corrections.end)
            if self._corrections.end > self._corrections.first:  # They are few, and they are news.
                places[: demos // 2].random_(self._corrections.first, self._corrections.end)
        if size > demos:
            first, end = self._experience.first, self._experience.end
            if first < self._own < end:
                places[(demos + size) // 2 :].random_(first, self._own)
                places[demos : (demos + size) // 2].random_(self._own, end)
            else:
                places[demos:].random_(first, end)
        return self._table.index_select(0, places)

    def _split(self, rows: Tensor) -> Batch:
        return Batch._make(rows.split_with_sizes(self._widths, -1))

    def _rows(self, decisions: Decisions, rewards: Floats, pull: float = 0.0) -> Tensor:
        gamma, seen, state = self._settings.gamma, decisions.observations, self._widths[0]
        reward, after, _ = decisions.ahead(rewards, gamma, 1)
        returns, later, discounts = decisions.ahead(rewards, gamma, self._settings.lookahead)
        columns = [
            seen[:-1, :state],
            decisions.actions,
            seen[:-1, state:],
            seen[after],
            seen[later],
        ]
        taught = np.maximum(CORRECTION_WEIGHT * decisions.corrected, pull)
        columns += [np.minimum(reward, 1), returns, discounts, taught]
        return torch.as_tensor(np.column_stack(columns), dtype=torch.float32, device=self._device)
