"""Behaviour cloning that predicts chunks of actions, as in ACT (Zhao et al., arXiv 2304.13705)."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import solve
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from otil_ros.arrays import Floats, Indices
from otil_ros.demos.rest import pad
from otil_ros.episodes.episode import Episode
from otil_ros.learning.networks import MLP, Trained
from otil_ros.learning.settings import Settings
from otil_ros.policy.kernel import Kernel
from otil_ros.policy.network import Network
from otil_ros.policy.units import Units
from otil_ros.rewards.objective import Objective
from otil_ros.rewards.ordered import ENOUGH_DEMOS

FEW_DECISIONS, MOST_POINTS = 1500, 2000
REST = 3  # Decisions.
BATCH = 128
APART = 0.15  # Chunks that differ by more than this, in the demos' spread, are different ways.
STATE_SHARE = 0.2  # How much the state's motion counts beside the command's, in finding pauses.
UPDATES, WIDTHS = (2500, 20_000), (128, 256)


def fit_clone(
    objective: Objective, units: Units, period: int, settings: Settings, device: str
) -> tuple[Kernel | Network, int]:
    """The clone, and how many ways it holds. A network needs more demos than a kernel does."""
    length = period * max(settings.chunk, settings.replan + 1)
    inputs, chunks = _examples(objective, units, period, length, settings.pause)
    is_few = len(inputs) <= FEW_DECISIONS * period
    if is_few if settings.kernel is None else settings.kernel:
        played = period * (settings.replan + 1) * len(units.span)
        # The fewer the demos, the likelier that a state off them is right.
        spring = settings.spring * min((len(objective.recorded) - 1) / (ENOUGH_DEMOS - 1), 1)
        return _fit_kernel(inputs, chunks[:, :played], units, spring, settings), 1
    return _fit_network(inputs, chunks, settings, device), settings.ways


def _fit_kernel(
    inputs: Floats, chunks: Floats, units: Units, spring: float, settings: Settings
) -> Kernel:
    stride, state = math.ceil(len(inputs) / MOST_POINTS), len(units.mean)
    rates = np.zeros((2, units.width))
    rates[0, :state] = 1 / (settings.reach * math.sqrt(state))
    rates[1, state : state + 1] = 1 / settings.phase_reach
    # Away from the demos, a step leads back to them, so that small errors do not add up.
    back = -spring * units.scale[:, None] * units.anchors / (units.span * units.spread)
    slopes = np.tile(back, chunks.shape[1] // len(units.span))
    slopes = np.pad(slopes, ((0, units.width - state), (1, 0)))
    kernel = Kernel(inputs[::stride], np.empty(0), rates, slopes)
    gram = kernel.similarity(kernel.points) + settings.ridge * np.eye(len(kernel.points))
    outputs = np.pad(chunks[::stride], ((0, 0), (1, 0)))  # The one way is certain.
    return replace(kernel, weights=solve(gram, outputs - kernel.points @ slopes, assume_a="pos"))


def _fit_network(inputs: Floats, chunks: Floats, settings: Settings, device: str) -> Network:
    """Fits a mixture of Laplace distributions over the chunk, of which the likeliest is played.

    People do one thing in different ways, and the mean of two ways is often none.
    """
    width = int(np.clip(32 * round(math.sqrt(len(inputs)) / 14), *WIDTHS))
    updates = settings.clone_updates or int(np.clip(1.2 * len(inputs), *UPDATES))
    x, y = (torch.tensor(each, dtype=torch.float32, device=device) for each in (inputs, chunks))
    sizes = (x.shape[1], width, width, width, settings.ways * (1 + y.shape[1]))
    clone = Trained(MLP(*sizes, skips=True), device, decay=0.01)
    for done in range(updates):
        rows = torch.randint(len(x), (BATCH,), device=device)
        seen = x[rows] + settings.jitter * torch.randn(BATCH, x.shape[1], device=device)
        loss = _mixture_loss(clone.network(seen).view(BATCH, settings.ways, -1), y[rows])
        clone.step(loss, settings.clone_rate * min(1 - done / updates, (done + 1) / 50))
    return clone.network.export()


def _mixture_loss(ways: Tensor, chunks: Tensor) -> Tensor:
    errors = (ways[..., 1:] - chunks[:, None]).abs().mean(dim=2)
    return -(ways[..., 0].log_softmax(dim=1) - errors / APART).logsumexp(dim=1).mean()


def _examples(
    objective: Objective, units: Units, period: int, length: int, pause: float
) -> tuple[Floats, Floats]:
    """For each step of the demos: its inputs, and the next `length` actions less the pauses."""
    demos, layout = (
        [_rested(demo, objective, period) for demo in objective.recorded],
        objective.layout,
    )
    scale = np.maximum(np.vstack([demo.actions for demo in demos]).std(axis=0), 0.05 * units.span)
    paths = [
        gaussian_filter1d(
            np.hstack([STATE_SHARE * demo.states / units.scale, demo.actions / scale]),
            0.35 * period,
            axis=0,
        )
        for demo in demos
    ]
    speeds = np.concatenate([[0], *(np.linalg.norm(np.diff(p, axis=0), axis=1) for p in paths)])
    least = pause * float(np.quantile(speeds, 0.75))
    chunks = []
    for demo, path in zip(demos, paths, strict=True):
        kept, last = _moving(path, least), demo.actions[-1]
        commands = np.vstack([demo.actions[kept], layout.holding(last) if layout else last])
        ahead = np.searchsorted(kept, np.arange(len(demo)))[:, None] + np.arange(length)
        chunk = units.actions(commands[np.minimum(ahead, len(kept))], demo.states[:, None])
        chunks.append((chunk / units.spread).reshape(len(demo), -1))
    return np.vstack([units.follow(demo.states) for demo in demos]), np.vstack(chunks)


def _rested(demo: Episode, objective: Objective, period: int) -> Episode:
    """A demo is trimmed where it stops moving, and the clone must also learn to stay there."""
    if not (objective.layout and objective.has_end):
        return demo
    return pad(demo, objective.layout)[: len(demo) + REST * period]


def _moving(path: Floats, least: float) -> Indices:
    """The steps that are at least this far from the last one kept."""
    kept = [0]
    for at in range(1, len(path)):
        if math.dist(path[at], path[kept[-1]]) >= least:
            kept.append(at)
    return np.array(kept)


def fit_choices(
    actor: Trained, demos: list[Episode], units: Units, settings: Settings, device: str
) -> None:
    """Discrete actions have no chunks: the actor itself learns them, by the cross-entropy."""
    inputs = np.vstack([units.follow(demo.states) for demo in demos])
    x = torch.tensor(inputs, dtype=torch.float32, device=device)
    y = torch.tensor(np.concatenate([demo.actions.argmax(axis=1) for demo in demos]), device=device)
    updates = settings.clone_updates or UPDATES[0]
    for done in range(updates):
        rows = torch.randint(len(x), (BATCH,), device=device)
        loss = torch.nn.functional.cross_entropy(actor.network(x[rows]), y[rows])
        actor.step(loss, settings.clone_rate * (1 - done / updates))
