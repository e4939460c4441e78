"""What a few demos would do just beside their own states.

A network that is fitted to one demo is arbitrary a little way off it, which is where a policy
soon finds itself. Kernel regression is smooth there, so the clone learns from that instead.
"""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.learning.settings import Settings

MOST_STEPS = 2000  # More demos cover the ground themselves.
LESSONS = 12_000
REACH = 1.5  # The kernel's length, in deviations of each coordinate.


def _matern(first: Floats, second: Floats) -> Floats:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    r = np.sqrt(np.maximum(squares, 0)) * (math.sqrt(5 / first.shape[1]) / REACH)
    return (1 + r + r * r / 3) * np.exp(-r)


def lessons(states: Floats, actions: Floats, settings: Settings, seed: int) -> Floats:
    """(copies, steps, state + action), in the network's units: each step, moved a little."""
    if not (settings.jitter and len(states) <= MOST_STEPS):
        return np.hstack([states, actions])[None]
    rng, middle = np.random.default_rng(seed), actions.mean(axis=0)
    gram = _matern(states, states) + settings.ridge * np.eye(len(states))
    weights, copies = np.linalg.solve(gram, actions - middle), []
    for _ in range(LESSONS // len(states)):
        sizes = rng.uniform(0, 2 * settings.jitter, (len(states), 1))
        moved = states + sizes * rng.standard_normal(states.shape)
        copies.append(np.hstack([moved, np.clip(_matern(moved, states) @ weights + middle, -1, 1)]))
    return np.array(copies)
