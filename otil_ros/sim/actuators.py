"""Turns setpoints of joints, in the robot's own units, into the controls of a model's actuators."""

from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.sim.parts import (
    JOINT_TRANSMISSIONS,
    TENDON_TRANSMISSION,
    Joints,
    couplings,
    gear,
    outputs,
)

BANDWIDTH = 60.0  # rad/s, of a servo that stands in for the robot's controller.
FULL_FORCE_AT = 0.2  # rad or m of error, at most, at which such a servo gives all that it has.

_DYN, _GAIN, _BIAS = mujoco.mjtDyn, mujoco.mjtGain, mujoco.mjtBias
_INPUTS = {1: "position", 2: "velocity", 4: "effort"}  # By mjtCtrlInput.


class Input(NamedTuple):
    """What an actuator's first control sets: `control = scale * setpoint + offset`."""

    mode: str | None
    scale: float = 1.0
    offset: float = 0.0


def input_of(model: mujoco.MjModel, actuator: int) -> Input:
    """Its mode is None where only the model's author knows, as for a plugin or a muscle."""
    kind = _GAIN(model.actuator_gaintype[actuator]).name
    dynamics = _DYN(model.actuator_dyntype[actuator])
    if kind in ("mjGAIN_PID", "mjGAIN_DCMOTOR"):
        inputs = int(model.actuator_ctrlspec[actuator])
        return Input(_INPUTS.get(inputs & -inputs, "voltage"))
    gain = model.actuator_gainprm[actuator, 0]
    if kind != "mjGAIN_FIXED" or model.actuator_plugin[actuator] >= 0 or not gain:
        return Input(None)
    is_biased = model.actuator_biastype[actuator] == int(_BIAS.mjBIAS_AFFINE)
    force, stiffness, damping = -model.actuator_biasprm[actuator, :3] * is_biased / gain
    if dynamics == _DYN.mjDYN_INTEGRATOR:
        return Input("velocity", stiffness) if stiffness else Input(None)
    if stiffness or damping:
        return Input("position" if stiffness else "velocity", stiffness or damping, force)
    return Input("effort", 1 / gain, force)


class Actuators:
    """The actuators behind the commanded joints. `modes` has each joint's mode, by name."""

    state = ("targets", "_base")
    """The attributes that a snapshot holds."""

    def __init__(self, model: mujoco.MjModel, sim: SimSpec, modes: Mapping[str, str]) -> None:
        self._model = model
        self.joints = Joints(model, sim, list(modes), "action")
        self.modes = np.array(list(modes.values()), str)
        lengths, zeros = _transmissions(model, self.joints)
        self.unsuited: dict[int, str | None] = {}
        """Actuators that `adapt` must change: to a mode, or with None, to do nothing."""
        self._integrated = np.zeros(len(modes), bool)
        self._choose(lengths)
        self.drives = lengths != 0
        """(actuators, joints): which moves which."""
        used = np.flatnonzero(self.drives.any(axis=1))
        is_effort = self.modes == "effort"
        lengths[:, is_effort] = np.linalg.pinv(lengths[:, is_effort].T)
        zeros *= self.drives[:, (self.modes == "position") | self._integrated].any(axis=1)
        inputs = np.array([input_of(model, at)[1:] for at in used.tolist()]).reshape(-1, 2)
        self._controls = _first_controls(model)[used]
        self._matrix = np.zeros((len(modes), model.nu))
        self._matrix[:, self._controls] = lengths[used].T * inputs[:, 0]
        self._offsets = zeros[used] * inputs[:, 0] + inputs[:, 1]
        self._integrates = bool(self._integrated.any())
        self.targets = self._base = np.zeros(0)

    @property
    def bodies(self) -> list[int]:
        """One that each commanded joint moves."""
        model, joints = self._model, self.joints
        bodies = model.jnt_bodyid[joints.ids[joints.ids >= 0]].tolist()
        for at in joints.actuators[joints.ids < 0]:
            bodies += [int(model.jnt_bodyid[joint]) for joint in _terms(model, at)]
            if model.actuator_trntype[at] == int(mujoco.mjtTrn.mjTRN_SITE):
                bodies.append(int(model.site_bodyid[model.actuator_trnid[at, 0]]))
        return list(bodies)

    def _choose(self, lengths: Floats) -> None:
        """Where several actuators drive a joint, keep those that take its mode."""
        takes = np.array([input_of(self._model, at).mode for at in range(len(lengths))], object)
        for column, (name, mode) in enumerate(zip(self.joints.names, self.modes, strict=True)):
            found = np.flatnonzero(lengths[:, column])
            if not len(found):
                raise OtilError(f"in the model, no actuator drives the joint {name}")
            if len({*self.modes[lengths[found].any(axis=0)]}) > 1:
                raise OtilError(
                    f"in the model, {name} shares an actuator with another mode's joint"
                )
            kept = [at for at in found if takes[at] in (mode, None)]
            if not kept and mode == "velocity":
                self._integrated[column] = True
                kept = [at for at in found if takes[at] == "position"]
            if not kept:
                self.unsuited |= dict.fromkeys(found, "effort" if mode == "effort" else "position")
                continue
            for at in {*found} - {*kept}:
                lengths[at] = 0
                if takes[at] == "position" or (takes[at], mode) == ("velocity", "effort"):
                    self.unsuited[at] = None

    def adapt(self, spec: mujoco.MjSpec) -> None:
        """Give the unsuited actuators the controller that the robot has, within their forces."""
        model = self._model
        dropped: list[int] = []
        for at, mode in self.unsuited.items():
            actuator, limits = spec.actuators[at], _force_limits(model, at)
            gains, biases = np.zeros_like(actuator.gainprm), np.zeros_like(actuator.biasprm)
            gains[0] = mode is not None
            if mode == "position":
                gains[0] = _stiffness(model, at, limits)
                biases[1:3] = -gains[0], -2 * gains[0] / BANDWIDTH
                spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
            actuator.gaintype, actuator.gainprm = _GAIN.mjGAIN_FIXED, gains
            actuator.biastype, actuator.biasprm = _BIAS.mjBIAS_AFFINE, biases
            actuator.dyntype, actuator.actdim, actuator.inheritrange = _DYN.mjDYN_NONE, 0, 0
            actuator.ctrllimited = actuator.actlimited = False
            if np.isfinite(limits).all():
                actuator.forcelimited, actuator.forcerange = True, limits
            if hasattr(actuator, "ctrlspec"):
                actuator.ctrlspec, actuator.type = 0, type(actuator.type)(0)
                first = model.actuator_ctrladr[at]
                dropped += range(first + 1, first + model.actuator_ctrlnum[at])
        for key, controls in zip(spec.keys, model.key_ctrl, strict=False):
            key.ctrl, key.act = np.delete(controls, dropped), []

    def rest(self, data: mujoco.MjData) -> None:
        """Begin from where the joints are. Actuators that no command reaches keep their control."""
        model = self._model
        self.targets = self.joints.positions(data)
        self._base = data.ctrl.copy()
        for at in np.flatnonzero(self.drives.any(axis=1)):
            first = _first_controls(model)[at]
            self._base[first : first + _control_counts(model)[at]] = 0
        self._base[self._controls] = self._offsets

    def activate(self, data: mujoco.MjData) -> None:
        """Start filters at their control, and integrated or slewed targets where the joint is."""
        model = self._model
        for at in np.flatnonzero(self.drives.any(axis=1) & (model.actuator_actnum > 0)).tolist():
            dynamics, first = _DYN(model.actuator_dyntype[at]).name, model.actuator_actadr[at]
            slew = {"mjDYN_PID": 1, "mjDYN_DCMOTOR": 7}.get(dynamics)  # Its place in dynprm.
            if dynamics == "mjDYN_INTEGRATOR" and input_of(model, at).mode:
                data.act[first] = data.actuator_length[outputs(model)[at]] * input_of(model, at)[1]
            elif "FILTER" in dynamics or (slew and model.actuator_dynprm[at, slew]):
                data.act[first] = data.ctrl[_first_controls(model)[at]]

    def controls(self, data: mujoco.MjData, setpoints: Floats, step: float) -> Floats:
        """A row of controls for each row of `setpoints`, which last `step` seconds each."""
        if self._integrates:
            lead = self.joints.leads(setpoints[0])
            measured = self.joints.positions(data)
            start = np.clip(self.targets, measured - lead, measured + lead)
            targets = start + step * setpoints.cumsum(axis=0)
            setpoints, self.targets = np.where(self._integrated, targets, setpoints), targets[-1]
        return setpoints @ self._matrix + self._base


def _first_controls(model: mujoco.MjModel) -> np.ndarray:
    return np.asarray(getattr(model, "actuator_ctrladr", np.arange(model.nu)))


def _control_counts(model: mujoco.MjModel) -> np.ndarray:
    return np.asarray(getattr(model, "actuator_ctrlnum", np.ones(model.nu, int)))


def _transmissions(model: mujoco.MjModel, joints: Joints) -> tuple[Floats, Floats]:
    """Each actuator's length, as `matrix @ positions + zeros` of the commanded joints."""
    count = len(model.actuator_trntype)
    matrix, zeros = np.zeros((count, len(joints.names))), np.zeros(count)
    columns = {int(joint): at for at, joint in enumerate(joints.ids) if joint >= 0}
    tied = couplings(model, list(columns))
    for at in np.flatnonzero(_control_counts(model)).tolist():
        if (named := joints.actuators == at).any():
            matrix[at, named] = gear(model, at)
            continue
        terms = _terms(model, at)
        if not terms.keys() & tied.keys():
            continue
        for joint, factor in terms.items():
            if joint not in tied:
                tendon = model.tendon(model.actuator_trnid[at, 0]).name
                raise OtilError(
                    f"in the model, the tendon {tendon} also moves {model.joint(joint).name}: "
                    "command that joint too, or give the tendon's name under `sim.joints`"
                )
            leader, ratio, offset = tied[joint]
            matrix[at, columns[leader]] += factor * ratio
            zeros[at] += factor * offset
    return matrix, zeros


def _terms(model: mujoco.MjModel, actuator: int) -> dict[int, float]:
    """The factor of each joint in an actuator's length, if that is their weighted sum."""
    kind, target = model.actuator_trntype[actuator], int(model.actuator_trnid[actuator, 0])
    if kind in JOINT_TRANSMISSIONS:
        return {target: gear(model, actuator)}
    if kind != TENDON_TRANSMISSION:
        return {}
    first = model.tendon_adr[target]
    return {
        int(model.wrap_objid[at]): gear(model, actuator) * model.wrap_prm[at]
        for at in range(first, first + model.tendon_num[target])
        if model.wrap_type[at] == int(mujoco.mjtWrap.mjWRAP_JOINT)
    }


def _force_limits(model: mujoco.MjModel, actuator: int) -> Floats:
    limits = np.array([-np.inf, np.inf])
    if model.actuator_forcelimited[actuator]:
        limits = model.actuator_forcerange[actuator]
    mode, scale, offset = input_of(model, actuator)
    control = _first_controls(model)[actuator]
    if mode == "effort" and model.actuator_ctrllimited[control]:
        return np.clip(np.sort((model.actuator_ctrlrange[control] - offset) / scale), *limits)
    return limits


def _stiffness(model: mujoco.MjModel, actuator: int, limits: Floats) -> float:
    ratio = abs(gear(model, actuator))
    inertia = 1 / max(model.actuator_acc0[outputs(model)[actuator]], mujoco.mjMINVAL) / ratio
    if model.actuator_trntype[actuator] in JOINT_TRANSMISSIONS:
        inertia = model.dof_M0[model.jnt_dofadr[model.actuator_trnid[actuator, 0]]] / ratio**2
    force = np.abs(limits).max() if np.isfinite(limits).all() else 0.0
    return float(max(inertia * BANDWIDTH**2, force / (FULL_FORCE_AT * ratio)))
