"""A simulated robot as a Gymnasium environment."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.guard import Guard
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Sampler
from otil_ros.sim.observation import Observation
from otil_ros.sim.pace import Pace
from otil_ros.sim.success import Success, success_of
from otil_ros.sim.variation import Fit
from otil_ros.sim.world import World


class SimEnv(gym.Env[Floats, Floats]):
    """The sampler and guard of the bridge, around MuJoCo in this process.

    `robot` is a robot file, a preset's name or a layout. A step is one tick of `rate`, and
    `info["command"]` is what the guard made of the action. If the file has `success`,
    `info["is_success"]` is its verdict, and the reward is 1 for each step where that holds.

    With a `fit`, episodes vary around the fitted robot. `reset(options={"state": state})` starts
    at rest in a recorded state; add the `"command"` that was in force, and a grasp holds.
    """

    def __init__(self, robot: str | Path | Layout, fit: Fit | None = None) -> None:
        self.layout = layout = robot if isinstance(robot, Layout) else Layout(load_robot(robot))
        self.world = World(layout, fit)
        self.guard, self._rates = Guard(layout), (fit or {}).get("rates", {})
        self.model, self.data = self.world.model, self.world.data
        success = success_of(layout.robot)
        self.success = Success(success, self.model, self.data) if success else None
        self._observation = Observation(layout)
        self.observation_space = self._observation.space
        self.action_space = gym.spaces.Box(layout.low, layout.high, dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.world.reset(self.np_random)
        self.sampler, self._pace = Sampler(self.layout), Pace(self._rates, self.np_random)
        self._steps = 0
        if self.success:
            self.success.reset()
        if options and options.get("state") is not None:
            self._start_from(options["state"], options.get("command"))
            return self._sense(), {}
        state = self._sense()
        self.guard.begin(self.sampler.readings, self.sampler.command(self.world.time))
        return state, {}

    def _start_from(self, state: Floats, command: Floats | None) -> None:
        layout, world = self.layout, self.world
        world.pose(state)
        readings = layout.readings_of(state)
        measured = layout.positions(readings, 0.0)
        command = measured if command is None else np.asarray(command, np.float64)
        if command.shape != measured.shape or not np.isfinite(command).all():
            raise OtilError(f"a command is {len(measured)} finite numbers")
        lead = self.guard.limits.lead
        self.guard.begin(readings, np.clip(command, measured - lead, measured + lead))
        world.settle(self.guard.would_stop(world.time))

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        world, guard, robot = self.world, self.guard, self.layout.robot
        guard.aim(np.asarray(action, np.float64), self.sampler.readings)
        for substep in range(guard.substeps):
            now = world.time + substep / (robot.rate * guard.substeps)
            for channel, message in guard.send(substep, now):
                world.command(channel, message, now)
        world.advance(1 / robot.rate)
        state = self._sense()
        self._steps += 1
        failed = self.layout.breach(self.sampler.readings) is not None
        info: dict[str, Any] = {"command": guard.sent}
        if self.success:
            self.success.watch()
            info["is_success"] = not (failed or self.success.unmet())
        return state, float(info.get("is_success", 0)), failed, self._steps >= robot.steps, info

    def _sense(self) -> Any:
        now = self.world.time
        for channel, message in self.world.sense(now):
            if self._pace.has_news(key := channel.signal.spec.key, now):
                self.sampler.hear(key, message, now)
        return self._observation(self.layout.state_of(self.sampler.readings))
