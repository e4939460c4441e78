"""The replay buffer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from otil_ros.arrays import Floats, Indices
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.learning.settings import Settings
from otil_ros.policy.policy import Units

CORRECTIONS = 20_000  # The newest steps of a person's that are kept beside the demos.


class Batch(NamedTuple):
    """In the network's units. The first `demos` rows are demos or corrections."""

    states: Tensor
    actions: Tensor
    returns: Tensor
    later_states: Tensor
    discounts: Tensor
    """What the value of `later_states` counts for: zero past a terminal state."""
    effects: Tensor
    """The state's change in the one step, and that step's reward."""
    lessons: Tensor
    """A state and an action for the actor: in a demo's row, a little way off the demo's own."""
    pairs: Tensor
    """`states` and `actions`, side by side."""
    demos: int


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
        self,
        demos: list[tuple[Episode, Floats]],
        units: Units,
        settings: Settings,
        device: str,
        lessons: Floats | None = None,
    ) -> None:
        """The demos are stored once for each copy of them in `lessons`."""
        self._units, self._settings, self._device = units, settings, device
        state, action = len(units.mean), len(units.span)
        self._pair = state + action
        self._widths = [state, action, 1, state, 1, state + 1, self._pair]
        copies = 1 if lessons is None else len(lessons)
        shown = copies * sum(len(episode) for episode, _ in demos)
        self._corrections = _Ring(shown, CORRECTIONS)
        self._experience = _Ring(shown + CORRECTIONS, settings.buffer)
        self._own = self._experience.first
        size = self._experience.first + settings.buffer
        self._table = torch.empty((size, sum(self._widths)), device=device)
        self._demos = self._table[:shown].view(copies, shown // copies, sum(self._widths))
        if demos:
            self._demos[:] = torch.cat([self._rows(*demo) for demo in demos])
        if lessons is not None:
            self._demos[..., -self._pair :] = torch.as_tensor(lessons)

    def relabel_demos(self, demos: list[tuple[Episode, Floats]]) -> None:
        """The same demos, with new rewards."""
        if demos:
            stored = self._split(self._demos, 0)
            returns = np.concatenate([self._sums(*demo)[0] for demo in demos])
            stored.returns[..., 0] = torch.as_tensor(returns)
            stored.effects[..., -1] = torch.as_tensor(np.concatenate([paid for _, paid in demos]))

    def add(self, episode: Episode, rewards: Floats) -> None:
        """Store an episode. Its rewards are shares of the largest reward."""
        rows = self._rows(episode, rewards)
        self._experience.put(self._table, rows)
        self._corrections.put(self._table, rows[np.flatnonzero(episode.corrected).tolist()])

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
            return self._split(rows, demos)
        shares = torch.empty_like(rows[:, :1]).uniform_(0, settings.blur)
        batch = self._split(
            rows.lerp_(self._draw(size, 0 if demos < size else size), shares), demos
        )
        noise = torch.randn_like(batch.states).mul_(0.75 * settings.blur)
        batch.states.add_(noise)
        batch.later_states.add_(noise)
        return batch

    def sample(self, size: int, demos: int) -> Batch:
        return self._split(self._draw(size, demos), demos)

    def _draw(self, size: int, demos: int) -> Tensor:
        places = torch.empty(size, dtype=torch.int64, device=self._device)
        if demos:
            places[:demos].random_(self._corrections.end)
        if size > demos:
            first, end = self._experience.first, self._experience.end
            if first < self._own < end:
                places[(demos + size) // 2 :].random_(first, self._own)
                places[demos : (demos + size) // 2].random_(self._own, end)
            else:
                places[demos:].random_(first, end)
        return self._table.index_select(0, places)

    def _split(self, rows: Tensor, demos: int) -> Batch:
        parts = (*rows.split_with_sizes(self._widths, -1), rows[..., : self._pair], demos)
        return Batch._make(parts)

    def _sums(self, episode: Episode, rewards: Floats) -> tuple[Floats, Indices, Floats]:
        """For each step: the return ahead, the last step in it, and the discount past that."""
        gamma, goes_on = self._settings.gamma, np.ones(len(episode))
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
        return returns, last, discounts * goes_on[last]

    def _rows(self, episode: Episode, rewards: Floats) -> Tensor:
        units, (returns, last, discounts) = self._units, self._sums(episode, rewards)
        columns = [
            units.inputs(episode.states),
            np.clip(units.actions(episode.actions, episode.states), -1, 1),
            returns,
            units.inputs(episode.next_states[last]),
            discounts,
            units.inputs(episode.next_states) - units.inputs(episode.states),
            rewards,
        ]
        return torch.as_tensor(
            np.column_stack([*columns, *columns[:2]]), dtype=torch.float32, device=self._device
        )
