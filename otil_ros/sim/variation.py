"""How one episode's simulated robot differs from its model."""

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.robot.sim_spec import RandomiseSpec


class Variation:
    def __init__(self, model: mujoco.MjModel, spec: RandomiseSpec) -> None:
        self._model, self._spec = model, spec
        scaled = [
            (spec.mass, [model.body_mass, model.body_inertia]),
            (spec.friction, [model.geom_friction, model.pair_friction]),
            (spec.gains, [model.actuator_gainprm[:, 0], model.actuator_biasprm[:, :3]]),
        ]
        self._scaled = [(limits, [(a, a.copy()) for a in arrays]) for limits, arrays in scaled]
        self.delay = self._noise = 0.0

    def draw(self, rng: np.random.Generator, scratch: mujoco.MjData) -> None:
        self._rng = rng
        for limits, arrays in self._scaled:
            factor = rng.uniform(*limits)
            for array, nominal in arrays:
                array[:] = factor * nominal
        mujoco.mj_setConst(self._model, scratch)
        self.delay, self._noise = rng.uniform(*self._spec.delay), rng.uniform(*self._spec.noise)

    def measured(self, values: Floats) -> Floats:
        """Positions or angles, as a noisy sensor gives them."""
        return values + self._rng.normal(0, self._noise, len(values)) if self._noise else values

    def order(self, count: int) -> list[int]:
        """The order of the joints in the next message."""
        shuffles = self._spec.shuffle_joints
        return self._rng.permutation(count).tolist() if shuffles else list(range(count))
