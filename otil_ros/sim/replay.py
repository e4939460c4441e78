"""Replays recorded commands in a model, a few seconds at a time, beside what the robot did."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.control.limits import Limits
from otil_ros.episodes.episode import Episode
from otil_ros.robot.coordinate import Kind
from otil_ros.sim.parts import FREE, carriers, ends_of
from otil_ros.sim.variation import Dynamics
from otil_ros.sim.world import Snapshot, World

# Seconds. A window starts at rest, and is compared once the model has caught up with the robot.
# Under efforts it never does, so those windows are short and start at the robot's speed.
RUN_UP, WINDOW, EFFORT_WINDOW = 0.5, 2.5, 0.3
GRIP = 0.02  # The least share of its stroke by which a gripper that holds is short of its target.
DRIVEN = 4  # How much more a policy's episode tells: it is newer, and its timing is known.
SECONDS = 35.0  # Of the most telling windows, in all.


@dataclass(frozen=True)
class Window:
    readings: Floats
    """At the start of each step, and at the end of the last."""
    commands: Floats
    """The one in force at the start, and then each step's."""
    is_guarded: bool
    """Whether the commands were sent at the ticks, by the guard, and not sampled from a bag."""
    stops: Floats
    """(steps, grippers, 2): the positions between which what it holds keeps each gripper."""
    plans: Sequence[Floats] | Floats = ()
    start: Snapshot | None = None


class Replay:
    """It takes over `world`, and leaves only the robot and the ground in it."""

    def __init__(self, world: World, episodes: Sequence[Episode]) -> None:
        self.world, self._layout = world, world.layout
        robot = world.layout.robot
        self._limits = Limits.of(world.layout)
        self._substeps = math.ceil(robot.command_rate / robot.rate)
        self._messages = [channel.signal.kind.blank() for channel in world.layout.action]
        self._has_efforts = "effort" in world.layout.modes
        self._run_up = 0 if self._has_efforts else math.ceil(RUN_UP * robot.rate)
        self._clear()
        self._choose_columns()
        self._find_grippers()
        self.windows = [self._started(window) for window in self._telling(episodes)]
        spans = [w.readings[self._run_up :, self.columns] for w in self.windows]
        self.measured = [_unwrapped(span, self._wraps) for span in spans]
        """For each window: (ticks, columns), from the tick before the first that is compared."""

    def _clear(self) -> None:
        world, model = self.world, self.world.model
        roots = {model.body_rootid[body] for body in world.actuators.bodies}
        firsts = [model.body_jntadr[root] for root in roots if model.body_jntnum[root]]
        free = [model.jnt_qposadr[at] for at in firsts if model.jnt_type[at] == FREE]
        self._floating = (np.array(free, np.intp)[:, None] + np.arange(7)).ravel()
        self._roots = roots
        is_ours = np.isin(model.body_rootid[model.geom_bodyid], list(roots))
        is_ground = (model.body_weldid[model.geom_bodyid] == 0) & (
            model.body_mocapid[model.body_rootid[model.geom_bodyid]] < 0
        )
        model.geom_contype[~is_ours & ~is_ground] = model.geom_conaffinity[
            ~is_ours & ~is_ground
        ] = 0
        world.cameras = None

    def _choose_columns(self) -> None:
        """The commanded joints, and the robot's frames where the joints do not tell them."""
        world, layout, model = self.world, self._layout, self.world.model
        joints, sensed = world.actuators.joints, layout.coordinates[: layout.sensed]
        modes = [drive.spec.mode for drive in world.drives for _ in drive.joints.names]
        placed = {each.joint for each in sensed if each.kind is Kind.POSITION}
        specs = {spec.key: spec for spec in layout.robot.state}
        found = []
        for place, each in enumerate(sensed):
            if each.joint in joints.names:
                if each.kind is (Kind.POSITION if each.joint in placed else Kind.VELOCITY):
                    at = joints.names.index(each.joint)
                    found.append((place, at, modes[at] == "velocity" and each.is_pose))
            elif each.axis and (ends := ends_of(model, world.spec, specs[each.topic])):
                moving = carriers(model, ends[0].body) ^ carriers(model, ends[1].body)
                is_ours = all(
                    model.body_rootid[model.jnt_bodyid[at]] in self._roots for at in moving
                )
                unseen = moving - world.poser.joints.keys()
                if is_ours and unseen:
                    found.append((place, -1, "velocity" in modes and each.is_pose))
        self.columns, self.joints, drifts = np.array(found, np.intp).reshape(-1, 3).T
        """The readings that are compared, and the commanded joint of each, or -1."""
        self.coordinates = [sensed[place] for place in self.columns]
        self._drifts = drifts.astype(bool)
        self._wraps = np.array([each.wraps for each in self.coordinates], bool)
        topics = {each.topic for each in self.coordinates}
        world.sensors = {key: sensor for key, sensor in world.sensors.items() if key in topics}

    def _find_grippers(self) -> None:
        layout, model, joints = self._layout, self.world.model, self.world.actuators.joints
        names = [each.joint for each in layout.action_coordinates]
        found = [
            (at, joints.ids[joints.names.index(names[at] or "")])
            for at in np.flatnonzero(layout.is_gripper & (layout.measured >= 0))
        ]
        self._grips, self._jaws = np.array([f for f in found if f[1] >= 0], int).reshape(-1, 2).T
        self.is_gripper = np.isin(joints.ids, self._jaws)
        """For each commanded joint."""
        is_limited = model.jnt_limited[self._jaws, None].astype(bool)
        self._ranges = np.where(is_limited, model.jnt_range[self._jaws], [-1e3, 1e3])
        model.jnt_limited[self._jaws] = True

    def _stops(self, readings: Floats, commands: Floats) -> Floats:
        """A gripper that stands still short of its target holds something. The model has no
        object there, so a joint limit stands for it, until the target has long been elsewhere."""
        layout, span = self._layout, math.ceil(RUN_UP * self._layout.robot.rate)
        stops = np.tile(self._ranges, (len(commands), 1, 1))
        for gripper, at in enumerate(self._grips):
            places = readings[:, layout.measured[at]]
            leads = commands[:, at] - places
            for first in range(len(places) - span):
                during = slice(first, first + span + 1)
                least = max(4 * np.ptp(places[during]), GRIP * (layout.high - layout.low)[at])
                for side, sign in enumerate((-1, 1)):
                    if (sign * leads[during] > least).all():
                        stops[first : first + 2 * span, gripper, side] = places[during].mean()
        return stops

    def _cut(self, episode: Episode) -> Iterator[Window]:
        seconds = EFFORT_WINDOW if self._has_efforts else WINDOW
        length = max(round(seconds * self._layout.robot.rate), 3)
        holes = np.flatnonzero((episode.states[1:] != episode.next_states[:-1]).any(axis=1)) + 1
        for run in np.split(np.arange(len(episode)), holes):
            states = np.vstack([episode.states[run], episode.next_states[run[-1]]])
            readings, commands = self._layout.readings_of(states), episode.actions[[run[0], *run]]
            stops = self._stops(readings[1:], commands[1:])
            for first in range(0, len(run) - self._run_up - 2, length):
                ticks = slice(first, first + self._run_up + length + 1)
                yield Window(readings[ticks], commands[ticks], not episode.timeline, stops[ticks])

    def _telling(self, episodes: Sequence[Episode]) -> list[Window]:
        """Those in which the commands change most, with each command among them."""
        pairs = [(window, e.policy is not None) for e in episodes for window in self._cut(e)]
        windows = [window for window, _ in pairs]
        if not (windows and len(self.columns)):
            return []
        changes = np.array([np.abs(np.diff(w.commands, axis=0)).sum(axis=0) for w in windows])
        changes /= np.maximum(changes.sum(axis=0), 1e-12)
        changes[[is_driven for _, is_driven in pairs]] *= DRIVEN
        chosen: list[Window] = []
        covered, steps = np.zeros(changes.shape[1]), SECONDS * self._layout.robot.rate
        while steps > 0 and changes.any():
            best = np.sqrt(covered + changes).sum(axis=1).argmax()
            chosen.append(windows[best])
            covered, steps = covered + changes[best], steps - len(windows[best].commands)
            changes[best] = 0
        return chosen

    def _started(self, window: Window) -> Window:
        world, data = self.world, self.world.data
        world.reset(np.random.default_rng(0), replace(world.variation.middle, noise=0.0))
        world.poser.pose(data, window.readings[1])
        later = data.qpos.copy()
        world.poser.pose(data, window.readings[0])
        world.rest()
        for channel, message in zip(self._layout.action, self._messages, strict=True):
            channel.signal.write(
                message, window.commands[0, channel.places - self._layout.sensed], 1
            )
        world.settle(list(zip(self._layout.action, self._messages, strict=True)))
        if self._has_efforts:
            period = 1 / self._layout.robot.rate
            mujoco.mj_differentiatePos(world.model, data.qvel, period, data.qpos, later)
            for place, each in enumerate(self._layout.coordinates[: self._layout.sensed]):
                if each.is_rate and each.joint in (joints := world.actuators.joints).names:
                    joint = joints.ids[joints.names.index(each.joint)]
                    data.qvel[world.model.jnt_dofadr[joint]] = window.readings[0, place]
        return replace(window, plans=self._plans(window), start=world.snapshot())

    def errors(self, dynamics: Dynamics) -> Floats:
        """(ticks, columns): the model less the robot. A place that speeds lead to has no fixed
        zero, so only its course within a window counts."""
        parts = []
        for window, measured in zip(self.windows, self.measured, strict=True):
            error = self._play(window, dynamics) - measured[1:]
            error[:, self._wraps] = np.angle(np.exp(1j * error[:, self._wraps]))
            parts.append(error - error.mean(axis=0) * self._drifts)
        return np.vstack(parts)

    def delayed(self, errors: Floats, seconds: float) -> Floats:
        """About what `errors` would be, if the model did all that it did some seconds later."""
        measured, first, last = self._stacked
        ticks = np.clip(np.arange(len(errors)) - seconds * self._layout.robot.rate, first, last)
        before, played = ticks.astype(np.intp), measured + errors
        rise = played[np.minimum(before + 1, last)] - played[before]
        shifted = played[before] + (ticks - before)[:, None] * rise - measured
        if self._drifts.any():
            starts = np.unique(first)
            means = np.add.reduceat(shifted, starts)[np.searchsorted(starts, first)]
            shifted -= means / (last - first + 1)[:, None] * self._drifts
        result: Floats = shifted
        return result

    @cached_property
    def _stacked(self) -> tuple[Floats, Indices, Indices]:
        """For each row of `errors`: what was measured, and its window's first and last rows."""
        counts = np.array([len(span) - 1 for span in self.measured])
        ends = np.repeat(counts.cumsum(), counts)
        rows = np.vstack([span[1:] for span in self.measured])
        return rows, ends - np.repeat(counts, counts), ends - 1

    def _play(self, window: Window, dynamics: Dynamics) -> Floats:
        assert window.start
        world, layout, period = self.world, self._layout, 1 / self._layout.robot.rate
        world.restore(replace(window.start, dynamics=dynamics))
        channels = [c for c in layout.state if c.signal.spec.key in world.sensors]
        readings = np.empty_like(window.readings[1:])
        for tick, plan in enumerate(window.plans):
            if tick == self._run_up and len(self._floating):
                self._return_to(window.readings[tick])
            world.model.jnt_range[self._jaws] = window.stops[tick]
            self._send(plan, window, tick)
            world.advance(period)
            if tick >= self._run_up:
                messages = {c.signal.spec.key: message for c, message in world.sense(world.time)}
                for channel in channels:
                    places, values = channel.signal.read(messages[channel.signal.spec.key])
                    readings[tick, channel.places[places]] = values
        return readings[self._run_up :, self.columns]

    def _return_to(self, readings: Floats) -> None:
        """Put a mobile base where the robot is, as it moves."""
        data, before = self.world.data, self.world.data.qpos.copy()
        self.world.poser.pose(data, readings)
        before[self._floating] = data.qpos[self._floating]
        data.qpos[:] = before

    def _plans(self, window: Window) -> Floats:
        """(steps, substeps, commands): what was most likely sent between the ticks."""
        layout, count = self._layout, self._substeps
        before, after = window.commands[:-1, None], window.commands[1:, None]
        shares = np.arange(1, count + 1)[:, None] / count
        if not window.is_guarded:  # A change may have come at any time of its step.
            shares = np.where(layout.is_goal, shares > 0.5, shares - 0.5 / count)
            return before + (after - before) * shares
        # The guard spreads a target's move over the step, and changes a speed as fast as it may.
        period, is_target = 1 / (layout.robot.rate * count), layout.is_position & ~layout.is_goal
        most = self._limits.acceleration * np.where(is_target, period**2, period)
        most[~is_target & (layout.modes != "velocity")] = np.inf
        plans, place, change = np.repeat(after, count, axis=1), window.commands[0], None
        for plan in plans:
            for at in range(count):
                wanted = (plan[-1] - place) / np.where(is_target, count - at, 1)
                usual = is_target * (wanted if change is None else change)
                change = np.clip(wanted, usual - most, usual + most)
                place = plan[at] = place + change if at < count - 1 else plan[-1]
        return plans

    def _send(self, plan: Floats, window: Window, tick: int) -> None:
        world, layout, period = self.world, self._layout, 1 / self._layout.robot.rate
        for channel, message in zip(layout.action, self._messages, strict=True):
            places = channel.places - layout.sensed
            rows, seconds = plan[:, places], period
            if channel.signal.timed:
                rows = window.commands[tick + 1 : tick + 2, places]
                if window.is_guarded:
                    way = np.abs(rows[0] - layout.positions(window.readings[tick], 0.0)[places])
                    seconds = max(period, (way / self._limits.speed[places]).max())
            for substep, row in enumerate(rows):
                channel.signal.write(message, row, seconds)
                world.command(channel, message, world.time + substep * period / len(plan))


def _unwrapped(readings: Floats, wraps: Mask) -> Floats:
    return np.where(wraps, np.unwrap(readings, axis=0), readings)
