"""Times one gradient update against this core's matrix-multiply limit, and reports peak memory."""

import resource
import timeit
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from tasks import make_task

from otil_ros.learning.agent import Agent
from otil_ros.learning.plan import Plan
from otil_ros.sim.rollout import Simulator


def _products(sizes: list[int]) -> list[int]:
    return [2 * inputs * outputs for inputs, outputs in pairwise(sizes)]


def main() -> None:
    task = make_task("jerky/Walker2d", 0)
    objective = task.target.objective(task.demos, {})
    agent = Agent(objective, task.target.signature, task.target.limits, Plan(), {"warm_up": 0})
    agent.start()
    episode = Simulator(task.target.env, 0).collect(agent.exploring(), 1000)[0]
    episode = replace(episode, rewards=objective.rewards(episode))
    settings, (state, action) = agent.settings, task.demos.widths
    updates = len(episode) * settings.updates_per_step
    seconds = min(timeit.repeat(lambda: agent.learn(episode, 0), number=1, repeat=7)) / updates

    # Only matrix products are counted. A backward pass has two for each layer but the first.
    pair, hidden = state + action, settings.hidden
    actor, critic, model = (
        _products([inputs, hidden, hidden, outputs])
        for inputs, outputs in ((state, action), (pair, 1), (pair, state + 1))
    )
    critic_update = sum(actor) + 4 * sum(critic) - critic[0]
    model_update = 3 * sum(model) - model[0]
    actor_update = 4 * sum(actor) - actor[0] + 4 * sum(critic) + 2 * sum(model)
    flops = settings.batch * (critic_update + (model_update + actor_update) / 2)

    limits = []
    for size in (256, 512, 1024):
        matrix = torch.randn(size, size)
        limits.append(2 * size**3 / min(timeit.repeat(lambda m=matrix: m @ m, number=1, repeat=30)))
    limit = np.max(limits)
    print(f"One update: {seconds * 1e3:.2f} ms, {flops / seconds / 1e9:.0f} GFLOP/s")
    print(f"The limit: {limit / 1e9:.0f} GFLOP/s; the update reaches {flops / seconds / limit:.0%}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
