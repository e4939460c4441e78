"""Experience from a Gymnasium environment, which runs on a core of its own."""

import multiprocessing
import signal
import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from multiprocessing.connection import Connection

import numpy as np
from threadpoolctl import threadpool_limits

from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import OtilError
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.rewards.objective import Objective
from otil_ros.sim.rollout import Env, play
from otil_ros.sim.target import Target


class Simulator:
    """A source of experience. It drops the task's reward and success, so no learner sees them.

    An episode that the task ends is a success if it ended as the demos do, and else a failure.
    Make it before the learner, so that its process holds neither torch's state nor the run's lock.
    """

    def __init__(self, target: Target, objective: Objective, seed: int) -> None:
        self._objective, self._seed = objective, seed
        self._version, self._count = -1, 0
        context = multiprocessing.get_context("fork")  # An environment need not be picklable.
        self._pipe, theirs = context.Pipe()
        given = (target.env, target.practice, theirs, self._pipe)
        self._process = context.Process(target=_serve, args=given, daemon=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # It uses no other thread's locks.
            self._process.start()
        theirs.close()

    def request(self, policy: Policy, episodes: int, longest: int, most: int) -> None:
        self._count = self._count + 1 if policy.version == self._version else 0
        self._version = policy.version
        # Seeded by the policy's version, a resumed run meets what it would have met.
        seeds = [self._seed, policy.version, self._count]
        self._pipe.send((replace(policy, encoder=None), seeds, episodes, longest, most))

    def collect(self) -> list[Episode]:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError) as error:
            raise OtilError("the simulator's process has died") from error
        if isinstance(answer, Exception):
            raise answer
        return [self._judge(episode) for episode in answer]

    def _judge(self, episode: Episode) -> Episode:
        is_done = episode.outcome == Outcome.FAILURE and self._objective.finished(episode)[-1]
        return replace(episode, outcome=Outcome.SUCCESS) if is_done else episode

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()


def _serve(trials: Env, practice: Env, pipe: Connection, other_end: Connection) -> None:
    """It ends with the pipe, and so with the learner, however that dies."""
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError), threadpool_limits(1):
        while True:
            policy, *order = pipe.recv()
            env = trials if policy.is_on_trial else practice
            try:
                answer: list[Episode] | Exception = _episodes(env, policy, *order)
            except Exception as error:
                answer = error
            pipe.send(answer)


def _episodes(
    env: Env, policy: Policy, seeds: list[int], count: int, longest: int, most: int
) -> list[Episode]:
    rng, episodes = np.random.default_rng(seeds), list[Episode]()
    while len(episodes) < count and most > 0:
        start = int(rng.integers(2**32, 2**62))  # Far above any seed that a user evaluates on.
        played = islice(play(env, Player(policy, rng), start), min(longest, most))
        steps, _, ended, timed_out, _ = zip(*played, strict=True)
        outcome = Outcome.TIMEOUT if timed_out[-1] else Outcome.STOPPED
        episode = Episode.of(steps, Outcome.FAILURE if ended[-1] else outcome)
        episodes.append(replace(episode, policy=policy.version))
        most -= len(episode)
    return episodes
