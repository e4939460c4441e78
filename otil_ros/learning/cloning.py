"""Behaviour cloning that predicts chunks of actions, as in ACT (Zhao et al., arXiv 2304.13705)."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import solve
from scipy.ndimage import gaussian_filter1d
from torch.nn import functional

from otil_ros.arrays import Floats, Indices
from otil_ros.demos.rest import pad
from otil_ros.episodes.episode import Episode
from otil_ros.learning.networks import MLP, Trained
from otil_ros.learning.settings import Settings
from otil_ros.policy.flow import Flow
from otil_ros.policy.kernel import Kernel
from otil_ros.policy.network import Network
from otil_ros.policy.units import Units
from otil_ros.rewards.objective import Objective
from otil_ros.rewards.ordered import ENOUGH_DEMOS

FEW_DECISIONS, MOST_POINTS = 1500, 2500
FLOW_PERIODS = 2  # It keeps to one way for longer, where a kernel has only one.
LENS = 5.0  # The deviations of the demos' ends that it magnifies to one.
REST, ASIDE = 16, 0.3  # In steps, and in the demos' deviations.
BATCH, INPUT_GAIN, PHASE_NOISE = 256, 3.0, 0.3
SCRAMBLE = 10.0  # Radians, for a deviation of each input.
UPDATES, WIDTHS = (2500, 20_000), (128, 256)


def fit_clone(
    objective: Objective, units: Units, period: int, settings: Settings, device: str
) -> tuple[Kernel | Flow, int]:
    """The clone, and the steps in its decision. A network needs more demos than a kernel does."""
    longer = settings.period or FLOW_PERIODS * period
    inputs, chunks = _examples(objective, units, period, longer * settings.chunk, settings.pause)
    is_few = len(inputs) <= FEW_DECISIONS * period
    if is_few if settings.kernel is None else settings.kernel:
        # The fewer the demos, the likelier that a state off them is right.
        spring = settings.spring * min((len(objective.recorded) - 1) / (ENOUGH_DEMOS - 1), 1)
        played = chunks[:, : 2 * period * len(units.span)]
        return _fit_kernel(inputs, played, units, spring, settings), period
    velocity = _fit_flow(inputs, chunks, units, settings, device)
    scramble = SCRAMBLE * torch.randn(inputs.shape[1], chunks.shape[1]).double().numpy()
    return Flow(velocity, scramble, _lens(objective, units)), longer


def _lens(objective: Objective, units: Units) -> Floats:
    ends = np.array([units.inputs(demo.next_states[-1]) for demo in objective.recorded])
    is_state = np.arange(units.width) < len(units.mean)
    return np.array([ends.mean(axis=0), is_state / (LENS * ends.std(axis=0) + 0.05)])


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
    slopes = np.pad(slopes, ((0, units.width - state), (0, 0)))
    kernel = Kernel(inputs[::stride].copy(), np.empty(0), rates, slopes)
    gram = kernel.similarity(kernel.points) + settings.ridge * np.eye(len(kernel.points))
    rest = chunks[::stride] - kernel.points @ slopes
    # Copies lie in memory as a loaded policy's do, so a resumed run rounds alike.
    return replace(kernel, weights=solve(gram, rest, assume_a="pos").copy())


def _fit_flow(
    inputs: Floats, chunks: Floats, units: Units, settings: Settings, device: str
) -> Network:
    """People do one thing in different ways, and the mean of two ways is often none."""
    width = int(np.clip(32 * round(math.sqrt(len(inputs)) / 14), *WIDTHS))
    updates = settings.clone_updates or int(np.clip(1.2 * len(inputs), *UPDATES))
    x, y = (torch.tensor(each, dtype=torch.float32, device=device) for each in (inputs, chunks))
    # Where demos go different ways their phases are rough, so it sees only the share done, blurred.
    state, seen = len(units.mean), torch.zeros(x.shape[1], device=device)
    seen[: state + 1] = INPUT_GAIN
    noise = torch.full_like(seen, settings.jitter)
    noise[state:] = PHASE_NOISE
    sizes = (x.shape[1] + y.shape[1] + 1, *[width] * 4, y.shape[1])
    flow = Trained(MLP(*sizes, skips=True), device, decay=0.01)
    is_quick = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    for done in range(updates):
        rows = torch.randint(len(x), (BATCH,), device=device)
        start, time = torch.randn_like(y[rows]), torch.rand(BATCH, 1, device=device)
        given = seen * (x[rows] + noise * torch.randn_like(x[rows]))
        with torch.autocast("cpu", enabled=is_quick):
            velocity = flow.network(torch.cat([given, start.lerp(y[rows], time), 4 * time - 2], 1))
        loss = functional.mse_loss(velocity.float(), y[rows] - start)
        flow.step(loss, settings.clone_rate * min(1 - done / updates, (done + 1) / 100))
    network = flow.network.export()
    network.layers[0][0][: len(seen)] *= seen.numpy(force=True)[:, None]
    return network


def _examples(
    objective: Objective, units: Units, period: int, length: int, pause: float
) -> tuple[Floats, Floats]:
    """For each step of the demos: its inputs, and the next `length` actions less the pauses."""
    demos, layout = [_rested(demo, objective) for demo in objective.recorded], objective.layout
    scale = np.maximum(np.vstack([demo.actions for demo in demos]).std(axis=0), 0.05 * units.span)
    # A target that is skipped is made up for by the next. A speed is not, and does not show a pause
    # by staying the same; so speeds are left out only where the state all but stands.
    targets = float(layout.is_position.mean()) if layout else 0.0
    paths = [
        gaussian_filter1d(
            np.hstack([(1 - 0.8 * targets) * demo.states / units.scale, demo.actions / scale]),
            0.35 * period,
            axis=0,
        )
        for demo in demos
    ]
    speeds = np.concatenate([[0], *(np.linalg.norm(np.diff(p, axis=0), axis=1) for p in paths)])
    least = pause * (0.1 + 0.9 * targets) * float(np.quantile(speeds, 0.75))
    inputs, chunks, rng = [], [], np.random.default_rng(0)
    for demo, shown, path in zip(demos, objective.recorded, paths, strict=True):
        # Its rest is shown from all sides. Otherwise any bias in a step would add up to a drift.
        moved, aside = demo.states.copy(), ASIDE * units.scale * units.anchors.any(axis=1)
        moved[len(shown) :] += aside * rng.standard_normal(moved[len(shown) :].shape)
        positions = units.phases.positions(demo.states) if units.phases else 0
        inputs.append(units.inputs(moved, positions))
        kept, last = _moving(path, least), demo.actions[-1]
        commands = np.vstack([demo.actions[kept], layout.holding(last) if layout else last])
        ahead = np.searchsorted(kept, np.arange(len(demo)))[:, None] + np.arange(length)
        chunk = units.actions(commands[np.minimum(ahead, len(kept))], moved[:, None])
        chunks.append((chunk / units.spread).reshape(len(demo), -1))
    return np.vstack(inputs), np.vstack(chunks)


def _rested(demo: Episode, objective: Objective) -> Episode:
    """A demo is trimmed where it stops moving, and the clone must also learn to stay there."""
    if not (objective.layout and objective.has_end):
        return demo
    return pad(demo, objective.layout)[: len(demo) + REST]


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
        loss = functional.cross_entropy(actor.network(x[rows]), y[rows])
        actor.step(loss, settings.clone_rate * (1 - done / updates))
