"""How one episode's simulated robot differs from its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
        self._driven = np.flatnonzero(actuators.drives.any(axis=1)).tolist()
        self._leaders = [actuators.drives[at].argmax() for at in self._driven]
        self._servos = [at for at in self._driven if input_of(model, at).mode == "position"]
        ones, friction = np.ones(len(joints.names)), np.zeros(len(joints.names))
        friction[self._real] = model.dof_frictionloss[self._dofs]
        self._ranges = {name: getattr(spec, name) for name in SPREAD}
        self._about = {"gains": ones, "damping": ones, "joint_friction": friction}
        self._about["delay"] = np.zeros(len(topics))
        self._joints, self._topics = joints.names, topics
        self.middle = self._dynamics(dict.fromkeys(RandomiseSpec.model_fields, 0.5))
        """The robot in the middle of the robot file's ranges."""
        if fit is not None and model.opt.integrator == mujoco.mjtIntegrator.mjINT_EULER:
            # Euler is unstable where a servo's damping has grown.
            model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        if fit and "joints" in fit:
            self._centre_on(self.centre_of(fit))
        self.dynamics, self.noise = self.middle, 0.0
        self.rng = np.random.default_rng(0)

    def centre_of(self, fit: Fit) -> Dynamics:
        """The fitted robot. What the fit does not name is in the middle of its range."""

        def values(name: str) -> Floats:
            pairs = zip(self._joints, getattr(self.middle, name), strict=True)
            return np.array([fit["joints"].get(j, {}).get(name, usual) for j, usual in pairs])

        pairs = zip(self._topics, self.middle.delays, strict=True)
        return replace(
            self.middle,
            gains=values("gains"),
            damping=values("damping"),
            joint_friction=values("joint_friction"),
            delays=np.array([fit["delay"].get(topic, usual) for topic, usual in pairs]),
        )

    def _centre_on(self, centre: Dynamics) -> None:
        """The robot file's ranges keep their widths."""
        for name in ("gains", "damping", "joint_friction"):
            low, high = self._ranges[name]
            spread = max(np.sqrt(high / low), SPREAD[name])
            self._about[name], self._ranges[name] = getattr(centre, name), (1 / spread, spread)
        spread = max(np.ptp(self._ranges["delay"]) / 2, SPREAD["delay"])
        self._about["delay"], self._ranges["delay"] = centre.delays, (-spread, spread)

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
