"""Fits the simulator's delay, gains, damping and friction to what a robot did."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout
from otil_ros.sim.mismatch import Errors, require_poses, require_replay
from otil_ros.sim.pace import slow_topics
from otil_ros.sim.replay import RUN_UP, Replay
from otil_ros.sim.variation import Dynamics, Fit
from otil_ros.sim.world import World

# The logarithms of the factors on gains and on damping, and the friction in its own units.
_NAMES = ("gains", "damping", "joint_friction")
_BOUNDS = np.array([[-5.0, 1.4], [-2.3, 3.5], [0.0, 30.0]])
_PRIOR = np.array([1.0, 0.5, 2.0])  # The standard deviation of all joints together.
_PER_JOINT = np.array([0.15, 0.15, 0.5])  # And of each joint from the others.
GRIPPER = 4  # How many times as much a gripper may differ.
# Wide nudges see past the ripples that saturation and dry friction put into the errors.
_NUDGE, _STRIDE = np.array([-0.2, 0.2, 0.5]), np.array([1.0, 0.7, 3.0])
_DELAY = {"bounds": (0.0, 0.8 * RUN_UP), "prior": 0.2, "nudge": 0.005, "stride": 0.15}

_SHIFTS = np.append(0, np.outer(np.geomspace(0.001, 0.4, 40), [-1, 1]))  # Seconds.
SOFTER = (-1.0, -2.0, -3.0, -4.0)  # The logarithms of the gains that are tried first.
ITERATIONS = 10
OUTLIER = 2.5  # Typical errors. A grasp or a push is far beyond, and counts for little.
INDEPENDENT = 0.25  # Errors last for some ticks, so each tells only this much.
GAINED = 3.0  # The least fall in chi-squared that is worth another iteration.


def fit_simulator(
    layout: Layout, episodes: Sequence[Episode], start: Fit | None = None
) -> dict[str, Any]:
    """The robot that best replays the episodes' commands, for `World`, `SimEnv` and JSON.

    `joints` has each one's factors on `gains` and `damping`, and its `joint_friction`; `delay`,
    each command topic's seconds. `errors` has each compared reading's median error while it
    moves, `before` and `after`; the keys of those names are the means. Where there is nothing to
    fit, `skipped` is in their place, with the reason. `start` is an earlier fit to go on from.
    Either way, `rates` has the Hz of any state topics that are slower than the robot file's `rate`.

    Raises OtilError if the model cannot replay the episodes.
    """
    sim = layout.robot.sim
    if not (sim and sim.fit):
        return {"skipped": "the robot file has `sim.fit: false`" if sim else "it has no model"}
    rates = slow_topics(layout, episodes)
    return _fit_dynamics(layout, episodes, start) | ({"rates": rates} if rates else {})


def _fit_dynamics(layout: Layout, episodes: Sequence[Episode], start: Fit | None) -> dict[str, Any]:
    episodes = [e for e in episodes if len(e) and e.actions.shape[1] == len(layout.low) > 0]
    if not episodes:
        return {"skipped": "the demos have no commands"}
    world = World(layout, {})
    require_poses(world, layout.readings_of(np.vstack([each.states for each in episodes])))
    replay = Replay(world, episodes)
    if not len(replay.columns):
        return {"skipped": "the state has no joint or pose of the robot itself"}
    if not replay.windows:
        return {"skipped": "the demos are too short, or their commands never change"}
    problem, judge = _Problem(replay), Errors(replay)
    guess = problem.guess(start)
    first = replay.errors(problem.dynamics(guess))
    best, last = guess, first
    for stage in (problem.search, problem.solve, problem.simplify):
        best, last = stage(best, last, judge)
    fitted = problem.dynamics(best)
    require_replay(replay, judge, fitted, last)
    before, after = judge.typical(first)[judge.moves], judge.typical(last)[judge.moves]
    names = [
        each.name for each, moves in zip(replay.coordinates, judge.moves, strict=True) if moves
    ]
    return {
        "joints": {
            joint: {name: float(getattr(fitted, name)[at]) for name in _NAMES}
            for at, joint in enumerate(world.actuators.joints.names)
        },
        "delay": {d.spec.key: float(s) for d, s in zip(world.drives, fitted.delays, strict=True)},
        "errors": {
            name: {"before": float(one), "after": float(other)}
            for name, one, other in zip(names, before, after, strict=True)
        },
        "before": float(before.mean()),
        "after": float(after.mean()),
    }


def describe(fit: Fit) -> list[str]:
    """A fit in a few lines."""
    slow = [f"{key} is simulated at {hz:.2g} Hz" for key, hz in fit.get("rates", {}).items()]
    if "skipped" in fit:
        return [f"The simulator was not fitted: {fit['skipped']}", *slow]
    gains, damping = ([joint[name] for joint in fit["joints"].values()] for name in _NAMES[:2])
    delays = " and ".join(f"{seconds * 1e3:.0f}" for seconds in fit["delay"].values())
    name, worst = max(fit["errors"].items(), key=lambda each: each[1]["after"])
    return [
        f"Fitted the simulator: delay {delays} ms, gains x{np.median(gains):.2g}, "
        f"damping x{np.median(damping):.2g}",
        f"Its replay error went from {fit['before']:.2g} to {fit['after']:.2g} (rad or m); "
        f"the largest is {worst['after']:.2g}, on {name}",
        *slow,
    ]


class _Problem:
    """Robust Gauss-Newton under a weak prior, which keeps what the episodes do not tell.

    The unknowns are the three of `_NAMES` for all joints, each joint's difference from them, and
    the delays. A joint's own unknowns act mostly on its own reading, so one replay gives their
    derivatives for every joint at once: an iteration's cost does not grow with the joints.
    """

    def __init__(self, replay: Replay) -> None:
        self._replay, world = replay, replay.world
        middle = self._middle = replace(world.variation.middle, noise=0.0)
        joints, topics = world.actuators.joints, len(world.drives)
        count = len(joints.names)
        inertias = world.model.dof_M0[world.model.jnt_dofadr[joints.ids]]
        self._unit = np.maximum(middle.joint_friction, 0.5 * inertias) * (joints.ids >= 0)
        self._shared = np.array([0, 1, 2, *range(3 + 3 * count, 3 + 3 * count + topics)])

        def vector(shared: Floats, own: Floats, delay: Any) -> Floats:
            return np.concatenate([shared, np.repeat(own, count), np.broadcast_to(delay, topics)])

        friction = middle.joint_friction / np.maximum(self._unit, 1e-12)
        self._mean = vector(np.array([0, 0, friction.min()]), np.zeros(3), middle.delays)
        self._mean[3 + 2 * count : 3 + 3 * count] = friction - friction.min()
        self._prior = vector(_PRIOR, _PER_JOINT, _DELAY["prior"])
        self._prior[3 : 3 + 3 * count][np.tile(replay.is_gripper, 3)] *= GRIPPER
        self._nudge = vector(_NUDGE, _NUDGE, _DELAY["nudge"])
        self._stride = vector(_STRIDE, _STRIDE, _DELAY["stride"])
        shortest, longest = np.array(_DELAY["bounds"])
        self._low = vector(_BOUNDS[:, 0], np.full(3, -5), shortest)
        self._high = vector(_BOUNDS[:, 1], np.full(3, 5), np.maximum(longest, middle.delays))

    def dynamics(self, x: Floats) -> Dynamics:
        middle, delays = self._middle, self._shared[3:]
        joints = x[:3, None] + x[3 : delays[0]].reshape(3, -1)
        gains, damping, friction = np.clip(joints, _BOUNDS[:, :1], _BOUNDS[:, 1:])
        return replace(
            middle,
            gains=middle.gains * np.exp(gains),
            damping=middle.damping * np.exp(damping),
            joint_friction=self._unit * friction,
            delays=x[delays],
        )

    def guess(self, start: Fit | None) -> Floats:
        if not (start and "joints" in start):
            return self._mean
        known, middle = self._replay.world.variation.centre_of(start), self._middle
        factors = np.log([known.gains / middle.gains, known.damping / middle.damping])
        joints = np.vstack([factors, known.joint_friction / np.maximum(self._unit, 1e-12)])
        shared = np.median(joints, axis=1)
        x = np.concatenate([shared, (joints - shared[:, None]).ravel(), known.delays])
        return np.clip(x, self._low, self._high)

    def search(self, x: Floats, errors: Floats, judge: Errors) -> tuple[Floats, Floats]:
        """A start for `solve`. A stiff model hardly answers to its gains, so try softer ones."""
        scale = OUTLIER * judge.noise
        tried = [(self._cost(x, errors, scale), x, errors)]
        best = self._realigned(x, errors, scale)
        if (best[1] != x).any():
            errors = self._replay.errors(self.dynamics(x := best[1]))
            tried.append((self._cost(x, errors, scale), x, errors))
            best = self._realigned(x, errors, scale)
        for gains in SOFTER:
            softer = best[1].copy()
            softer[0] = max(x[0] + gains, self._low[0])
            found = self._realigned(softer, self._replay.errors(self.dynamics(softer)), scale)
            if found[0] > 1.1 * best[0]:
                break
            best = min(best, found, key=itemgetter(0))
        if (best[1] != x).any():
            errors = self._replay.errors(self.dynamics(x := best[1]))
            tried.append((self._cost(x, errors, scale), x, errors))
        return min(tried, key=itemgetter(0))[1:]

    def _realigned(self, x: Floats, errors: Floats, scale: Floats) -> tuple[float, Floats]:
        """The least cost that other delays promise, and their unknowns. Nothing is simulated."""
        replay, x, errors, first = self._replay, x.copy(), errors.copy(), 0
        for at, drive in zip(self._shared[3:], replay.world.drives, strict=True):
            own = np.isin(replay.joints, first + np.arange(len(drive.joints.names)))
            own = own if own.any() or drive.spec.joints else replay.joints < 0
            first += len(drive.joints.names)
            delays = np.clip(x[at] + _SHIFTS, self._low[at], self._high[at])
            shifted = [replay.delayed(errors, delay - x[at])[:, own] for delay in delays]
            best = int(np.argmin([np.log1p((each / scale[own]) ** 2).sum() for each in shifted]))
            x[at], errors[:, own] = delays[best], shifted[best]
        return self._cost(x, errors, scale), x

    def solve(self, x: Floats, errors: Floats, judge: Errors) -> tuple[Floats, Floats]:
        for _ in range(ITERATIONS):
            scale = OUTLIER * judge.scale(errors)
            weights = OUTLIER * np.sqrt(INDEPENDENT / (scale**2 + errors**2)).ravel()
            matrix = np.vstack(
                [weights[:, None] * self._jacobian(x, errors), np.diag(1 / self._prior)]
            )
            misfit = np.concatenate([weights * errors.ravel(), (x - self._mean) / self._prior])
            room = (
                np.maximum(self._low - x, -self._stride),
                np.minimum(self._high - x, self._stride),
            )
            step = lsq_linear(matrix, -misfit, room, "bvls").x
            enough = max(GAINED, 0.01 * misfit @ misfit)
            if misfit @ misfit - np.sum((misfit + matrix @ step) ** 2) < enough:
                break
            cost = self._cost(x, errors, scale)
            for share in (1.0, 0.3):
                tried = self._replay.errors(self.dynamics(x + share * step))
                if (gained := cost - self._cost(x + share * step, tried, scale)) > 0:
                    x, errors = x + share * step, tried
                    break
            if gained < enough:
                break
        return x, errors

    def simplify(self, x: Floats, errors: Floats, judge: Errors) -> tuple[Floats, Floats]:
        """The model with only its delay changed, if that is as good: ripples can hide it."""
        plain, scale = self._mean.copy(), OUTLIER * judge.scale(errors)
        plain[self._shared[3:]] = x[self._shared[3:]]
        if (plain == x).all():
            return x, errors
        cost, tried = self._cost(x, errors, scale), self._replay.errors(self.dynamics(plain))
        promised, realigned = self._realigned(plain, tried, scale)
        if promised < 1.2 * cost and (realigned != plain).any():
            plain, tried = realigned, self._replay.errors(self.dynamics(realigned))
        return (plain, tried) if self._cost(plain, tried, scale) < cost + GAINED else (x, errors)

    def _cost(self, x: Floats, errors: Floats, scale: Floats) -> float:
        misfit = INDEPENDENT * OUTLIER**2 * np.log1p((errors / scale) ** 2).sum()
        return float(misfit + np.sum(((x - self._mean) / self._prior) ** 2))

    def _jacobian(self, x: Floats, errors: Floats) -> Floats:
        owners, count = self._replay.joints, len(self._unit)
        jacobian, owned = np.zeros((*errors.shape, len(x))), np.flatnonzero(owners >= 0)
        for at in self._shared:
            nudge = self._nudge[at]
            nudge = nudge if self._low[at] <= x[at] + nudge <= self._high[at] else -nudge
            nudged = self._replay.errors(self.dynamics(x + nudge * (np.arange(len(x)) == at)))
            jacobian[..., at] = (nudged - errors) / nudge
            if at < 3:
                jacobian[:, owned, 3 + at * count + owners[owned]] = jacobian[:, owned, at]
        return jacobian.reshape(errors.size, -1)
