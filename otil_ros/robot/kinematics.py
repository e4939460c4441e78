"""A body's pose from the joints, through `sim.model`. Only this part of a robot needs MuJoCo."""

import os
from functools import partial
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.frames import LINK_LASTS, Found, Pose, encode_pose, is_overdue
from otil_ros.robot.messages import seconds_of
from otil_ros.robot.shorthand import JOINT_STATE
from otil_ros.robot.spec import Robot, StateSpec

try:
    import mujoco
except ImportError as error:
    raise OtilError("a pose from the model needs MuJoCo: pip install mujoco") from error


class Chain:
    """The joints between two bodies or sites of a robot's model."""

    def __init__(self, robot: Robot, frame: str, reference: str | None = None) -> None:
        """With no `reference` it is the world; or the base, if that moves freely."""
        if robot.sim is None:
            raise OtilError(f"the robot file needs `sim.model`, to tell where {frame} is")
        try:
            model = self._model = mujoco.MjModel.from_xml_path(os.fsencode(robot.sim.path))
        except ValueError as error:
            raise OtilError(
                f"sim.model {robot.sim.path}: {' '.join(str(error).split())}"
            ) from error
        self._data, self._renamed = mujoco.MjData(model), robot.sim.frames
        if reference is None:
            root = model.body(model.body_rootid[self._find(frame)[1]])
            reference = root.name if root.dofnum[0] >= 6 else "world"
        self._ends = [self._find(frame), self._find(reference)]
        ours, theirs = (self._bodies_above(body) for _, body in self._ends)
        joints = [at for at in range(model.njnt) if model.jnt_bodyid[at] in ours ^ theirs]
        if any(len(model.joint(at).qpos0) > 1 for at in joints):
            raise OtilError(f"{frame} moves freely in {reference}, so joints do not tell its pose")
        renamed = {theirs: ours for ours, theirs in robot.sim.joints.items()}
        names = [model.joint(at).name for at in joints]
        self.joints: list[str] = [renamed.get(name, name) for name in names]
        """As the robot names them."""
        self._places = model.jnt_qposadr[joints]

    def _find(self, name: str) -> tuple[Any, int]:
        """Its place in the data, and its body."""
        model, name = self._model, self._renamed.get(name, name)
        if (body := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name)) >= 0:
            return self._data.body(body), body
        if (site := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, name)) >= 0:
            return self._data.site(site), int(model.site_bodyid[site])
        names = [model.body(at).name for at in range(model.nbody)]
        names += [model.site(at).name for at in range(model.nsite)]
        have = ", ".join(filter(None, names))
        raise OtilError(f"the model has no body or site {name}; it has {have}")

    def _bodies_above(self, body: int) -> set[int]:
        return {body} | self._bodies_above(int(self._model.body_parentid[body])) if body else set()

    def transform(self, positions: Floats) -> tuple[Floats, Floats]:
        """The frame's position and rotation matrix in the reference, for `joints` at these."""
        self._data.qpos[self._places] = positions
        mujoco.mj_kinematics(self._model, self._data)
        (frame, _), (reference, _) = self._ends
        back = reference.xmat.reshape(3, 3).T
        return back @ (frame.xpos - reference.xpos), back @ frame.xmat.reshape(3, 3)

    def pose(self, positions: Floats) -> Pose:
        place, matrix = self.transform(positions)
        mujoco.mju_mat2Quat(turn := np.empty(4), matrix.ravel())
        (x, y, z), (w, i, j, k) = place.tolist(), turn.tolist()
        return (x, y, z), (i, j, k, w)

    def jacobian(self, positions: Floats) -> Floats:
        """The frame's linear and angular velocity for a unit speed of each joint, (6, joints)."""
        (place, matrix), step = self.transform(positions), 1e-6
        columns = []
        for nudge in step * np.eye(len(positions)):
            moved, turned = self.transform(positions + nudge)
            spin = turned @ matrix.T
            columns.append([*(moved - place), spin[2, 1], spin[0, 2], spin[1, 0]])
        return np.array(columns).T / step


class ModelPoses:
    """A pose comes with each message that has a joint of its chain, unless another is overdue."""

    type = JOINT_STATE

    def __init__(self, topic: str, specs: list[StateSpec], robot: Robot) -> None:
        self.specs, self.topics, self._topic = specs, {topic: False}, topic
        self._chains = {s.key: Chain(robot, s.frame or "", s.reference) for s in specs}
        self._joints: dict[str, tuple[float, float, float]] = {}
        """Each joint's position, when that came, and its period."""

    def hear(self, topic: str, message: Any, now: float) -> Found:
        given = dict(zip(message.name, message.position.tolist(), strict=False))
        for name, position in given.items():
            _, before, period = self._joints.get(name, (0.0, now, 2 * LINK_LASTS[1]))
            self._joints[name] = position, now, max(now - before, period / 2)
        found: Found = []
        for spec in self.specs:
            joints = self._chains[spec.key].joints
            if (not joints or given.keys() & joints) and not self.problem(spec, now):
                positions = [self._joints[name][0] for name in joints]
                found.append(
                    (
                        spec.key,
                        partial(self._encode, spec, seconds_of(message.header.stamp), positions),
                    )
                )
        return found

    def _encode(self, spec: StateSpec, stamp: float, positions: list[float]) -> bytes:
        return encode_pose(spec, stamp, self._chains[spec.key].pose(np.array(positions)))

    def problem(self, spec: StateSpec, now: float) -> str | None:
        for name in self._chains[spec.key].joints:
            if name not in self._joints:
                return f"{spec.frame} needs the joint {name}, which has not come on {self._topic}"
            if is_overdue(abs(now - self._joints[name][1]), self._joints[name][2], spec):
                return f"{spec.frame} needs the joint {name}, which has stopped coming"
        return None
