"""Moves objects during practice, so that a policy learns to follow one that has slipped."""

from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.env import SimEnv
from otil_ros.sim.parts import FREE, robot_geoms

SHARE = 0.5  # Of the episodes, in which an object is moved,
EARLY = 0.5  # within this share of the horizon.
REACH = 0.4  # The most that it is moved either way, as a share of its range in `sim.start`.
OVERLAP = 0.003  # In m. It stays where it was, if it would come this far into anything.


class Nudged(gym.Wrapper[Floats, Floats, Floats, Floats]):
    """Only a loose object whose start varies is moved, and not while the robot touches it."""

    def __init__(self, env: SimEnv) -> None:
        super().__init__(env)
        self._model = model = env.model
        self._data = env.data
        self._horizon, self._is_robot = env.layout.robot.steps, robot_geoms(model)[:-1]
        self._reaches: dict[int, Floats] = {}
        for joint in np.flatnonzero(model.jnt_type == FREE).tolist():
            name = model.body(model.jnt_bodyid[joint]).name
            widths = np.ptp([env.world.spec.start.get(f"{name}.{a}", (0, 0)) for a in "xy"], axis=1)
            if widths.any() and not self._is_robot[self._geoms(joint)].any():
                self._reaches[joint] = REACH * widths

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        first = super().reset(seed=seed, options=options)
        is_due = self._reaches and self.np_random.random() < SHARE
        self._wait = int(self.np_random.uniform(0, EARLY * self._horizon)) if is_due else -1
        return first

    def step(self, action: Floats) -> Any:
        if not self._wait:
            self._nudge(int(self.np_random.choice(list(self._reaches))))
        self._wait -= 1
        return super().step(action)

    def _nudge(self, joint: int) -> None:
        model, data, is_object = self._model, self._data, self._geoms(joint)
        pairs = data.contact.geom
        if (is_object[pairs].any(axis=1) & self._is_robot[pairs].any(axis=1)).any():
            return
        place = data.qpos[model.jnt_qposadr[joint] :][:2]
        before = place.copy()
        place += self._reaches[joint] * self.np_random.uniform(-1, 1, 2)
        mujoco.mj_fwdPosition(model, data)
        if (data.contact.dist[is_object[data.contact.geom].any(axis=1)] < -OVERLAP).any():
            place[:] = before

    def _geoms(self, joint: int) -> np.ndarray:
        model = self._model
        return model.body_rootid[model.geom_bodyid] == model.jnt_bodyid[joint]
