"""Finds a robot file's joints and frames in a model."""

from collections.abc import Callable, Sequence
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.errors import OtilError
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.robot.spec import StateSpec

JOINT_TRANSMISSIONS = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
TENDON_TRANSMISSION = int(mujoco.mjtTrn.mjTRN_TENDON)
LEAD = {"hinge": 0.2, "slide": 0.05, "seconds": 0.2}  # See `Joints.leads`.
_FIXED_FRAMES = ("map", "odom")
FREE, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{n}")) for n in ("FREE", "SLIDE", "HINGE")
)


def lookup(find: Callable[[str], Any], name: str, place: str) -> Any:
    try:
        return find(name)
    except KeyError as error:
        raise OtilError(f"{place}: in the model, {error.args[0]}") from error


def index_of(model: mujoco.MjModel, kind: str, name: str) -> int:
    """The index of a `joint`, `body`, `site` and so on, or -1."""
    return int(mujoco.mj_name2id(model, mujoco.mju_str2Type(kind), name))


def outputs(model: mujoco.MjModel) -> Indices:
    """Each actuator's place among lengths, gears and forces. In MuJoCo 3 it is its own index."""
    return np.asarray(getattr(model, "actuator_outadr", np.arange(model.nu)))


def gear(model: mujoco.MjModel, actuator: int) -> float:
    """The actuator's length for a unit of its joint's or tendon's."""
    is_scalar = model.actuator_trntype[actuator] in (*JOINT_TRANSMISSIONS, TENDON_TRANSMISSION)
    return float(model.actuator_gear[outputs(model)[actuator], 0]) if is_scalar else 1.0


def robot_geoms(model: mujoco.MjModel) -> Mask:
    """Those of the trees that are actuated. There is one more at the end, for no geom."""
    is_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    roots = model.body_rootid[model.jnt_bodyid[model.actuator_trnid[is_joint, 0]]]
    return np.append(np.isin(model.body_rootid[model.geom_bodyid], roots), False)


def couplings(model: mujoco.MjModel, leaders: Sequence[int]) -> dict[int, tuple[int, float, float]]:
    """For `leaders` and each joint that equalities tie to one: (leader, ratio, offset)."""
    ties = []
    for at in np.flatnonzero((model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & model.eq_active0):
        one, other = int(model.eq_obj1id[at]), int(model.eq_obj2id[at])
        offset, ratio, *curved = model.eq_data[at, :5]
        if other >= 0 and ratio and not any(curved):
            zeros = model.qpos0[model.jnt_qposadr[[one, other]]]
            offset += zeros[0] - ratio * zeros[1]
            ties += [(one, other, ratio, offset), (other, one, 1 / ratio, -offset / ratio)]
    found = {joint: (joint, 1.0, 0.0) for joint in leaders}
    pending = list(leaders)
    for known in pending:
        leader, scale, shift = found[known]
        for joint, source, ratio, offset in ties:
            if source == known and joint not in found:
                found[joint] = leader, ratio * scale, ratio * shift + offset
                pending.append(joint)
    return found


def carriers(model: mujoco.MjModel, body: int) -> set[int]:
    """The joints between the world and a body."""
    joints: set[int] = set()
    while body:
        first = int(model.body_jntadr[body])
        joints.update(range(first, first + model.body_jntnum[body]))
        body = model.body_parentid[body]
    return joints


class Joints:
    """What a robot file calls joints: hinges and slides, or else tendons or actuators."""

    def __init__(
        self, model: mujoco.MjModel, sim: SimSpec, names: Sequence[str], place: str
    ) -> None:
        self._model, self.names = model, list(names)
        found = [_find_joint(model, sim.joints.get(name, name), place) for name in names]
        self.ids, self.actuators = np.array(found, np.intp).reshape(-1, 2).T
        """For each name, the model's joint and -1; or -1 and the actuator that it stands for."""
        self._others = np.flatnonzero(self.ids < 0)
        self._outputs = outputs(model)[self.actuators[self._others]]
        self._gears = np.array([gear(model, at) for at in self.actuators[self._others]])
        self._qpos = model.jnt_qposadr[self.ids].astype(np.intp)
        self._dofs = model.jnt_dofadr[self.ids].astype(np.intp)
        slides = (self.ids >= 0) & (model.jnt_type[self.ids] == SLIDE)
        self._leads = np.where(slides, LEAD["slide"], LEAD["hinge"])

    def leads(self, speeds: Floats) -> Floats:
        """How far a target that is integrated from speeds may run ahead of each joint."""
        leads: Floats = self._leads + LEAD["seconds"] * np.abs(speeds)
        return leads

    def place(self, data: mujoco.MjData, value: float) -> None:
        """Set them, and the joints that equalities tie to them."""
        if len(self._others):
            raise OtilError(f"{self.names[self._others[0]]} is no joint, so it cannot be placed")
        for joint, (_, ratio, offset) in couplings(self._model, self.ids.tolist()).items():
            data.qpos[self._model.jnt_qposadr[joint]] = ratio * value + offset

    def positions(self, data: mujoco.MjData) -> Floats:
        values: Floats = data.qpos[self._qpos]
        if len(self._others):
            values[self._others] = data.actuator_length[self._outputs] / self._gears
        return values

    def velocities(self, data: mujoco.MjData) -> Floats:
        values: Floats = data.qvel[self._dofs]
        if len(self._others):
            values[self._others] = data.actuator_velocity[self._outputs] / self._gears
        return values

    def efforts(self, data: mujoco.MjData) -> Floats:
        values: Floats = data.qfrc_actuator[self._dofs]
        if len(self._others):
            values[self._others] = data.actuator_force[self._outputs] * self._gears
        return values


def _find_joint(model: mujoco.MjModel, name: str, place: str) -> tuple[int, int]:
    if (joint := index_of(model, "joint", name)) >= 0:
        if model.jnt_type[joint] not in (SLIDE, HINGE):
            raise OtilError(f"{place}: in the model, {name} is neither a hinge nor a slide")
        return joint, -1
    pulls = model.actuator_trntype == TENDON_TRANSMISSION
    pulls &= model.actuator_trnid[:, 0] == index_of(model, "tendon", name)
    actuator = int(pulls.argmax()) if pulls.any() else index_of(model, "actuator", name)
    if actuator < 0:
        have = ", ".join(filter(None, (model.joint(at).name for at in range(model.njnt))))
        raise OtilError(
            f"{place}: the model has no joint, driven tendon or actuator {name}. "
            f"Its joints are {have}; `sim.joints` maps the robot's names to them"
        )
    return -1, actuator


class Frame:
    """A body or a site."""

    def __init__(self, model: mujoco.MjModel, name: str, place: str) -> None:
        self.name = name
        self.kind = "body" if index_of(model, "body", name) >= 0 else "site"
        self.id = index_of(model, self.kind, name)
        if self.id < 0:
            have = [model.body(at).name for at in range(model.nbody)]
            have += [model.site(at).name for at in range(model.nsite)]
            names = ", ".join(filter(None, have))
            raise OtilError(f"{place}: the model has no body or site {name}, but {names}")
        self.body = self.id if self.kind == "body" else int(model.site_bodyid[self.id])

    def pose(self, data: mujoco.MjData) -> tuple[Floats, Floats]:
        """Its position and its quaternion (w, x, y, z) in the world. Do not write to them."""
        if self.kind == "body":
            return data.xpos[self.id], data.xquat[self.id]
        quaternion = np.empty(4)
        mujoco.mju_mat2Quat(quaternion, data.site_xmat[self.id])
        return data.site_xpos[self.id], quaternion

    def pose_in(self, reference: "Frame", data: mujoco.MjData) -> tuple[Floats, Floats]:
        back, position, quaternion = np.empty(7), np.empty(3), np.empty(4)
        mujoco.mju_negPose(back[:3], back[3:], *reference.pose(data))
        mujoco.mju_mulPose(position, quaternion, back[:3], back[3:], *self.pose(data))
        return position, quaternion

    def rotation(self, data: mujoco.MjData) -> Floats:
        matrices: Floats = data.xmat if self.kind == "body" else data.site_xmat
        return matrices[self.id].reshape(3, 3)

    def velocity(self, model: mujoco.MjModel, data: mujoco.MjData) -> Floats:
        """Angular and then linear, along its own axes."""
        kind = mujoco.mjtObj.mjOBJ_XBODY if self.kind == "body" else mujoco.mjtObj.mjOBJ_SITE
        velocity = np.empty(6)
        mujoco.mj_objectVelocity(model, data, kind, self.id, velocity, 1)
        return velocity


def named_frame(model: mujoco.MjModel, sim: SimSpec, name: str, place: str) -> Frame:
    """A TF frame. Unless the model has them, `map` and `odom` are its world."""
    name = sim.frames.get(name.lstrip("/"), name.lstrip("/"))
    if name in _FIXED_FRAMES and max(index_of(model, k, name) for k in ("body", "site")) < 0:
        name = "world"
    return Frame(model, name, f"{place} (`sim.frames` maps the robot's names)")


def frame_of(model: mujoco.MjModel, sim: SimSpec, key: str) -> Frame | None:
    """The body or site that `sim.bodies` gives for a topic."""
    bodies = {topic.lstrip("/"): body for topic, body in sim.bodies.items()}
    return Frame(model, bodies[key], "sim.bodies") if key in bodies else None


def ends_of(model: mujoco.MjModel, sim: SimSpec, spec: StateSpec) -> tuple[Frame, Frame] | None:
    """The frame whose pose an entry of `state` has, and the frame that it is measured in."""
    if spec.frame and spec.reference:
        frame, reference = (
            named_frame(model, sim, n, spec.topic) for n in (spec.frame, spec.reference)
        )
        return frame, reference
    found = frame_of(model, sim, spec.key)
    return (found, Frame(model, "world", spec.topic)) if found else None
