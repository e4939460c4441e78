"""Sums up a live episode without holding up the next."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, Queue
from typing import TYPE_CHECKING, Any

from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.rewards.child import least_cost_in_child
from otil_ros.rewards.distance import LEAST_COST

if TYPE_CHECKING:
    from otil_ros.rewards.objective import Objective, Score


class Summary:
    """An episode's return at once, and its distances from the demos once it is `done`."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self.figures, self.done = figures, threading.Event()


class Summariser:
    """Measures episodes in a thread that does not delay the exit, and long ones in a child process.

    If they come faster than that, all but the newest go without their distances. Load the
    kernels first: compiling them in the thread would hold the GIL.
    """

    def __init__(self, objective: "Objective", warn: Callable[[str], None]) -> None:
        self._objective, self._warn = objective, warn
        self._waiting: Queue[tuple[Summary, Callable[[], Score]]] = Queue()
        threading.Thread(target=self._work, name="summaries", daemon=True).start()

    def add(self, number: int, episode: Episode) -> Summary:
        """Call it with the episode that the objective has just paid, before its reset."""
        assert episode.rewards is not None
        objective = self._objective
        earned = objective.total(episode.rewards, episode.outcome)
        summary = Summary(
            {
                "steps": len(episode),
                "return": earned,
                "greedy_cost": None,
                "wasserstein": None,
                "outcome": episode.outcome.name.lower(),
                "episode": number,
            }
        )
        with suppress(Empty):
            self._waiting.get_nowait()[0].done.set()
        self._waiting.put((summary, partial(objective.measure, episode, earned, objective.leader)))
        return summary

    def _work(self) -> None:
        LEAST_COST.set(least_cost_in_child)
        while True:
            summary, measure = self._waiting.get()
            try:
                summary.figures = summary.figures | measure().as_json()
            except OtilError as error:
                self._warn(str(error))
            summary.done.set()
