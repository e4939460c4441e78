"""How one episode's simulated robot differs from its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.robot.sim_spec import RandomiseSpec
from otil_ros.sim.actuators import Actuators, input_of

# Around a fit, episodes vary by at least these factors either way, and these seconds of delay.
SPREAD = {"gains": 1.2, "damping": 1.3, "joint_friction": 1.3, "delay": 0.01}

Fit = Mapping[str, Any]
"""What `fit_simulator` gives."""


@dataclass(frozen=True)
class Dynamics:
    """One robot. Arrays have a number for each commanded joint; `delays`, for each topic."""

    mass: float
    friction: float
    gains: Floats
    damping: Floats
    joint_friction: Floats
    """In N m or N. The others are factors on the model's values."""
    delays: Floats
    noise: float


class Variation:
    def __init__(
        self,
        model: mujoco.MjModel,
        spec: RandomiseSpec,
        actuators: Actuators,
        topics: Sequence[str],
        fit: Fit | None,
    ) -> None:
        self._model, self._spec = model, spec
        self._nominal = {
            name: getattr(model, name).copy()
            for name in (
                *("body_mass", "body_inertia", "geom_friction", "pair_friction"),
                *("actuator_gainprm", "actuator_biasprm", "dof_damping"),
            )
        }
        joints = actuators.joints
        self._real = joints.ids >= 0
        self._dofs = model.jnt_dofadr[joints.ids[self._real]]
        self._driven = np.flatnonzero(actuators.drives.any(axis=1))
        self._leaders = [actuators.drives[at].argmax() for at in self._driven]
        self._servos = [at for at in self._driven if input_of(model, at).mode == "position"]
        ones, friction = np.ones(len(joints.names)), np.zeros(len(joints.names))
        friction[self._real] = model.dof_frictionloss[self._dofs]
        self._ranges = {name: getattr(spec, name) for name in SPREAD}
        self._about = {"gains": ones, "damping": ones, "joint_friction": friction}
        self._about["delay"] = np.zeros(len(topics))
        self.middle = self._dynamics(dict.fromkeys(Dynamics.__annotations__, 0.5) | {"delay": 0.5})
        """The robot in the middle of the robot file's ranges."""
        if fit and fit.get("joints"):
            self._centre_on(fit, joints.names, topics)
        self.dynamics, self.noise = self.middle, 0.0
        self.rng = np.random.default_rng(0)

    def _centre_on(self, fit: Fit, joints: Sequence[str], topics: Sequence[str]) -> None:
        """The file's ranges keep their widths. What the fit does not name keeps their middle."""
        for name in ("gains", "damping", "joint_friction"):
            fitted = [fit["joints"].get(joint, {}).get(name) for joint in joints]
            pairs = zip(fitted, getattr(self.middle, name), strict=True)
            self._about[name] = np.array([usual if x is None else x for x, usual in pairs])
            low, high = self._ranges[name]
            spread = max(np.sqrt(high / low), SPREAD[name])
            self._ranges[name] = 1 / spread, spread
        low, high = self._ranges["delay"]
        self._about["delay"] = np.array([fit["delay"].get(key, (low + high) / 2) for key in topics])
        spread = max((high - low) / 2, SPREAD["delay"])
        self._ranges["delay"] = -spread, spread

    def _dynamics(self, shares: Mapping[str, float]) -> Dynamics:
        """The robot at some share, from 0 to 1, of each range."""

        def value(name: str) -> float:
            low, high = self._ranges.get(name) or getattr(self._spec, name)
            return float(low + shares[name] * (high - low))

        about = self._about
        return Dynamics(
            value("mass"),
            value("friction"),
            about["gains"] * value("gains"),
            about["damping"] * value("damping"),
            about["joint_friction"] * value("joint_friction"),
            np.maximum(about["delay"] + value("delay"), 0),
            value("noise"),
        )

    def draw(self, rng: np.random.Generator) -> Dynamics:
        shares = dict(
            zip(("mass", "friction", "gains", "delay", "noise"), rng.random(5), strict=True)
        )
        self.rng = rng.spawn(1)[0]  # Sensors do not use up the caller's numbers.
        shares["damping"], shares["joint_friction"] = self.rng.random(2)
        return self._dynamics(shares)

    def apply(self, dynamics: Dynamics, scratch: mujoco.MjData) -> None:
        """Make the model that robot."""
        model, nominal = self._model, self._nominal
        self.dynamics, self.noise = dynamics, dynamics.noise
        for name in ("body_mass", "body_inertia", "geom_friction", "pair_friction"):
            factor = dynamics.mass if name.startswith("body") else dynamics.friction
            getattr(model, name)[:] = factor * nominal[name]
        for name in ("actuator_gainprm", "actuator_biasprm", "dof_damping"):
            getattr(model, name)[:] = nominal[name]
        for at, joint in zip(self._driven, self._leaders, strict=True):
            self._scale(at, dynamics.gains[joint], dynamics.damping[joint])
        model.dof_damping[self._dofs] *= dynamics.damping[self._real]
        model.dof_frictionloss[self._dofs] = dynamics.joint_friction[self._real]
        mujoco.mj_setConst(model, scratch)

    def _scale(self, actuator: int, gain: float, damping: float) -> None:
        model = self._model
        gains, biases = model.actuator_gainprm[actuator], model.actuator_biasprm[actuator]
        damping = damping if actuator in self._servos else 1.0
        kind = mujoco.mjtGain(model.actuator_gaintype[actuator]).name
        if kind == "mjGAIN_DCMOTOR":
            gains[4:7] *= gain, gain, gain * damping  # Its controller's kp, ki and kd.
        elif kind != "mjGAIN_MUSCLE":
            gains[0] *= gain
            biases[:3] *= gain, gain, gain * damping

    def errors(self, count: int) -> Floats:
        """What a sensor adds to positions or angles."""
        return self.rng.normal(0, self.noise, count)

    def measured(self, values: Floats) -> Floats:
        return values + self.errors(len(values)) if self.noise else values

    def order(self, count: int) -> Indices | None:
        """The order of the joints in the next message, if they are shuffled."""
        return self.rng.permutation(count) if self._spec.shuffle_joints else None
