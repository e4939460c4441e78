"""Poses a model as a recorded state has it."""

import math
from dataclasses import dataclass, field

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.layout import Layout
from otil_ros.sim.parts import FREE, Frame, Joints, couplings, ends_of

SETTLE = 0.1  # Seconds.
UNSEEN = 0.01  # The weight with which an axis that the state lacks stays as it is.
STRIDE = 0.5  # rad or m: the most that one iteration moves a joint.
_POSES = (Kind.POSITION, Kind.ANGLE, Kind.ORIENTATION)
_ROTATED = [f"{axis}_axis.{part}" for axis in "xy" for part in "xyz"]


@dataclass
class SeenFrame:
    """A frame of which the state has some axes."""

    frame: Frame
    reference: Frame
    centre: Floats | None
    """The orientation (w, x, y, z) that its rotation vector is from, if it has one."""
    places: dict[str, int] = field(default_factory=dict)
    """The reading of each axis. Those of a rotation vector are `rx`, `ry` and `rz`."""

    def error(self, data: mujoco.MjData, readings: Floats) -> tuple[Floats, Mask]:
        """The move and turn to where the readings have it, along the reference's axes, and
        which of the six they tell."""
        position, quaternion = self.frame.pose_in(self.reference, data)
        error, seen, places = np.zeros(6), np.zeros(6, bool), self.places
        rotation, now = np.empty((3, 3)), np.append(position, np.zeros(3))
        mujoco.mju_quat2Mat(rotation.ravel(), quaternion)
        if self.centre is not None:
            now[3:] = _turn(quaternion, self.centre)
        for at, axis in enumerate(("x", "y", "z", "rx", "ry", "rz")):
            if axis in places:
                error[at], seen[at] = readings[places[axis]] - now[at], True
        if places.keys() >= {*_ROTATED}:
            x, y = readings[[places[axis] for axis in _ROTATED]].reshape(2, 3)
            wanted = np.empty(4)
            mujoco.mju_mat2Quat(wanted, np.column_stack([x, y, np.cross(x, y)]).ravel())
            error[3:], seen[3:] = _turn(wanted, quaternion), True
        elif "yaw" in places:
            turn = readings[places["yaw"]] - math.atan2(rotation[1, 0], rotation[0, 0])
            error[5], seen[5] = math.remainder(turn, math.tau), True
        return error, seen


def _turn(to: Floats, start: Floats) -> Floats:
    """The rotation vector between two quaternions, along the fixed axes."""
    own, fixed = np.empty(3), np.empty(3)
    mujoco.mju_subQuat(own, to, start)
    mujoco.mju_rotVecQuat(fixed, own, start)
    return fixed


class Poser:
    """Sets the joints that the state has, and finds the others from the frames that it has."""

    def __init__(self, model: mujoco.MjModel, layout: Layout) -> None:
        self._model, sim = model, layout.robot.sim
        assert sim
        self.joints: dict[int, int] = {}
        """The reading of each of the model's joints that has one."""
        frames: dict[str, SeenFrame] = {}
        robot, specs = layout.robot, {spec.key: spec for spec in layout.robot.state}
        centres = {
            robot.key_of(spec.measured): np.roll(spec.centre, 1)
            for spec in robot.action
            if spec.measured
        }
        for place, each in enumerate(layout.coordinates[: layout.sensed]):
            if each.joint and each.kind is Kind.POSITION:
                if (joint := int(Joints(model, sim, [each.joint], each.topic).ids[0])) >= 0:
                    self.joints[joint] = place
            elif (
                each.axis
                and each.kind in _POSES
                and (ends := ends_of(model, sim, specs[each.topic]))
            ):
                seen = frames.setdefault(each.topic, SeenFrame(*ends, centres.get(each.topic)))
                seen.places["r" * (each.kind is Kind.ANGLE and not each.wraps) + each.axis] = place
        self.frames = list(frames.values())
        tied = couplings(model, list(self.joints))
        self._qpos = model.jnt_qposadr[list(tied)]
        self._places = np.array([self.joints[leader] for leader, _, _ in tied.values()], np.intp)
        self._ratios, self._offsets = np.array([t[1:] for t in tied.values()]).reshape(-1, 2).T
        self.unknown = np.ones(model.nv, bool)
        """The degrees of freedom that no joint's reading gives."""
        self.unknown[model.jnt_dofadr[list(tied)]] = False

    def pose(self, data: mujoco.MjData, readings: Floats) -> None:
        """Set positions, and bring the kinematics up to date. Nothing is simulated."""
        model = self._model
        data.qpos[self._qpos] = readings[self._places] * self._ratios + self._offsets
        mujoco.mj_kinematics(model, data)
        for seen in self.frames:
            if (mocap := model.body_mocapid[model.body_rootid[seen.frame.body]]) >= 0:
                self._move_mocap(data, mocap, seen, readings)
        for _ in range(50 * bool(self.frames and self.unknown.any())):
            move = self._towards(data, readings)
            largest = np.abs(move).max(initial=0)
            if largest < 1e-6:
                break
            mujoco.mj_integratePos(model, data.qpos, move, min(STRIDE / largest, 1))
            mujoco.mj_kinematics(model, data)

    def settle(self, data: mujoco.MjData) -> None:
        """Simulate with the posed parts held, so that a grasped object turns to lie flat."""
        model, posed = self._model, data.qpos.copy()
        positions, dofs = self._qpos.tolist(), np.flatnonzero(~self.unknown).tolist()
        for seen in self.frames:
            body = model.body_weldid[seen.frame.body]
            joint = model.body_jntadr[body]
            if joint >= 0 and model.jnt_type[joint] == FREE:
                axes = [at for at, axis in enumerate("xyz") if axis in seen.places]
                turns = len(seen.places) > len(axes)
                positions += [model.jnt_qposadr[joint] + at for at in axes + [3, 4, 5, 6] * turns]
                dofs += [model.jnt_dofadr[joint] + at for at in axes + [3, 4, 5] * turns]
        held, still = np.array(positions, np.intp), np.array(dofs, np.intp)
        for _ in range(math.ceil(SETTLE / model.opt.timestep)):
            mujoco.mj_step(model, data)
            data.qpos[held], data.qvel[still] = posed[held], 0
        data.qvel[:] = 0

    def _move_mocap(self, data: mujoco.MjData, at: int, seen: SeenFrame, readings: Floats) -> None:
        axes = seen.reference.rotation(data)
        turn = axes @ seen.error(data, readings)[0][3:]
        own = data.xmat[self._model.body_rootid[seen.frame.body]].reshape(3, 3).T @ turn
        mujoco.mju_quatIntegrate(data.mocap_quat[at], own, 1)
        mujoco.mj_kinematics(self._model, data)
        data.mocap_pos[at] += axes @ seen.error(data, readings)[0][:3]
        mujoco.mj_kinematics(self._model, data)

    def _towards(self, data: mujoco.MjData, readings: Floats) -> Floats:
        """One Gauss-Newton step of the unknown joints."""
        model = self._model
        mujoco.mj_comPos(model, data)
        jacobians, errors = np.zeros((len(self.frames), 6, model.nv)), []
        for seen, jacobian in zip(self.frames, jacobians, strict=True):
            position, both = seen.frame.pose(data)[0], np.empty((2, 2, 3, model.nv))
            for frame, (linear, angular) in zip((seen.frame, seen.reference), both, strict=True):
                mujoco.mj_jac(model, data, linear, angular, position, frame.body)
            jacobian[:] = (seen.reference.rotation(data).T @ (both[0] - both[1])).reshape(6, -1)
            error, told = seen.error(data, readings)
            jacobian[~told] *= UNSEEN
            errors.append(error)
        matrix = jacobians.reshape(-1, model.nv) * self.unknown
        normal = matrix.T @ matrix + 1e-6 * np.eye(model.nv)
        return np.linalg.solve(normal, matrix.T @ np.concatenate(errors))
