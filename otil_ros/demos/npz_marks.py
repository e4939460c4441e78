"""Where the episodes of an `.npz` end, and how. It needs none of the large arrays."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.demos.npz_arrays import Arrays
from otil_ros.errors import OtilError
from otil_ros.robot.spec import MAX_STEPS

MAX_EPISODES = 100_000
_ENDS = ("terminals", "timeouts", "dones")
_FLAGS = (*_ENDS, "failures", "episode_starts", "episode_index")


class Span(NamedTuple):
    row: int
    first: int
    end: int


class Marks:
    """A file without an axis for episodes is one row."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        *axis, length, _ = shape = arrays.shapes["observations"]
        self.has_axis, self.rows = bool(axis), axis[0] if axis else 1
        flags = {key: arrays.read(key) for key in _FLAGS if key in arrays.shapes}
        if sent := arrays.shapes.get("actions"):
            is_paired = len(sent) - len(shape) in (-1, 0) and list(sent[: len(axis)]) == axis
            self.steps = sent[len(axis)] if is_paired else 0
        else:
            sizes = [flag.size // self.rows for flag in flags.values()]
            has_last = not ("next_observations" in arrays.shapes or (arrays.has_marks and not axis))
            self.steps = min((n for n in sizes if n > length / 2), default=length - has_last)
        if not 0 < self.steps <= length:
            raise self.unpaired()
        self._of_steps: dict[str, Floats] = {}
        self._of_episodes: dict[str, Floats] = {}
        for key, flag in flags.items():
            if flag.size == self.rows * self.steps:
                self._of_steps[key] = flag.reshape(self.rows, -1)
            elif flag.size == self.rows * (self.steps + 1):  # One for each observation.
                table = flag.reshape(self.rows, -1)
                self._of_steps[key] = table[:, 1:] if key in (*_ENDS, "failures") else table[:, :-1]
            else:
                self._of_episodes[key] = flag.ravel()
        self.spans = self._find()
        for key, flag in self._of_episodes.items():
            if len(flag) != len(self.spans):
                raise OtilError(f"`{arrays.names[key]}` has no row for each of {self.steps} steps")

    def unpaired(self) -> OtilError:
        shapes = self._arrays.shapes
        return OtilError(
            f"`observations` {shapes['observations']} and `actions` {shapes.get('actions', ())} "
            "do not pair up"
        )

    def _find(self) -> list[Span]:
        is_last = np.zeros((self.rows, self.steps), bool)
        is_last[:, -1] = True
        for key, marks in self._of_steps.items():
            if key == "episode_index":
                is_last[:, :-1] |= marks[:, 1:] != marks[:, :-1]
            elif key == "episode_starts":
                is_last[:, :-1] |= marks[:, 1:] != 0
            elif key in _ENDS:
                is_last |= marks != 0
        for key in self._of_steps.keys() & _ENDS if self.has_axis else ():
            # A flag that stays set to the end of its row pads an episode.
            stays = np.logical_and.accumulate(self._of_steps[key][:, ::-1] != 0, axis=1)[:, ::-1]
            is_last[:, 1:] &= ~stays[:, :-1]
        for key in self._arrays.shapes.keys() & {"episode_lengths", "episode_ends"}:
            self._apply(key, is_last)
        if not 0 < (total := int(is_last.sum())) <= MAX_EPISODES:
            raise OtilError(f"it has {total:,} episodes, and the limit is {MAX_EPISODES:,}")
        spans = [
            Span(row, *pair)
            for row in range(self.rows)
            for pair in pairwise([0, *(np.flatnonzero(is_last[row]) + 1).tolist()])
        ]
        if (longest := max(span.end - span.first for span in spans)) > MAX_STEPS:
            raise OtilError(f"an episode has {longest:,} steps, and the limit is {MAX_STEPS:,}")
        return spans

    def _apply(self, key: str, is_last: Mask) -> None:
        ends = self._arrays.read(key).ravel()
        ends = ends.cumsum() if key == "episode_lengths" and not self.has_axis else ends
        fits = ((ends >= 0) & (ends <= self.steps + 1)).all()
        if not fits or (self.has_axis and len(ends) != self.rows):
            raise OtilError(f"`{self._arrays.names[key]}` does not fit its {self.steps} steps")
        lasts = np.minimum(ends, self.steps).astype(np.intp) - 1
        is_last[np.arange(self.rows) if self.has_axis else 0, lasts] = True
        if self.has_axis:
            is_last &= np.arange(self.steps) <= lasts[:, None]

    def outcomes(self, spans: list[Span]) -> tuple[Mask, Mask]:
        """Which of these episodes reached a terminal state, and which are marked as failed."""
        rows, firsts, ends = np.array(spans).T
        numbers = {span: at for at, span in enumerate(self.spans)}

        def at_end(key: str) -> Mask:
            if key in self._of_episodes:
                return np.asarray(self._of_episodes[key][[numbers[span] for span in spans]] != 0)
            marks = self._of_steps.get(key)
            return np.zeros(len(spans), bool) if marks is None else marks[rows, ends - 1] != 0

        given = self._arrays.shapes
        terminated = at_end("terminals" if "terminals" in given else "dones")
        if "terminals" not in given:
            terminated &= ~at_end("timeouts")
            is_longest = ends - firsts == (ends - firsts).max()
            if "timeouts" not in given and (is_longest.sum() > 1 or is_longest.all()):
                terminated &= ~is_longest  # The time limit sets a done flag too.
        return terminated, at_end("failures")
