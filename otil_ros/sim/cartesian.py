"""A Cartesian controller, such as MoveIt Servo: twists or poses of a tool, by mink's IK."""

from collections.abc import Callable
from typing import Any

import mink
import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot import rotations
from otil_ros.robot.spec import ActionSpec
from otil_ros.sim.drives import Drive
from otil_ros.sim.parts import Frame, Joints

PERIOD = 0.1  # Seconds between solutions, at most. The joints' targets are interpolated.
JOINT_SPEED = 3.0  # rad/s. Near a singularity the whole motion slows, as Servo's does.
LEAD = 0.1  # The share of `Joints.leads` by which twists press on what blocks the arm.
TOLERANCE = 1e-4  # m or rad.
TURN_COST = 0.2  # Where the arm cannot do both, a radian counts as this many metres.


class CartesianDrive(Drive):
    """Moves `tool` by `joints`. Twists are along the axes of `frame`, and poses are in it."""

    state = (*Drive.state, "_targets", "_reached")

    def __init__(
        self,
        model: mujoco.MjModel,
        spec: ActionSpec,
        joints: Joints,
        ends: tuple[Frame, Frame],
        read_twist: Callable[[Any], Floats],
    ) -> None:
        super().__init__(spec, joints, self._read_command)
        self._tool, self._frame = ends
        self._read_twist, self._takes_poses = read_twist, spec.mode == "position"
        self.mode, self._stop = "position", np.zeros(6)
        self._qpos = model.jnt_qposadr[joints.ids]
        self._dofs = model.jnt_dofadr[joints.ids]
        self._configuration = mink.Configuration(model)
        self._task = mink.FrameTask(
            self._tool.name, self._tool.kind, 1.0, TURN_COST, lm_damping=0.1
        )
        others = np.setdiff1d(np.arange(model.nv), self._dofs)
        self._frozen = [mink.DofFreezingTask(model, others)] if len(others) else []
        limited = model.jnt_limited[joints.ids, None].astype(bool)
        self._ranges = np.where(limited, model.jnt_range[joints.ids], [-np.inf, np.inf]).T
        self._targets = self._reached = np.zeros(0)

    def _read_command(self, message: Any) -> tuple[Indices, Floats]:
        if not self._takes_poses:
            return np.arange(6), self._read_twist(message)
        pose = getattr(message, "pose", message)
        x, y, z, w = rotations.of_message(pose.orientation)
        values = np.array([pose.position.x, pose.position.y, pose.position.z, w, x, y, z])
        if values[3:] @ self._newest()[3:] < 0:  # Of q and -q, the one that can be blended.
            values[3:] *= -1
        return np.arange(7), values

    def rest(self, data: mujoco.MjData) -> None:
        super().rest(data)
        self._targets = self.joints.positions(data)
        self._reached = np.concatenate(self._tool.pose_in(self._frame, data))
        self._held = 0.0, self._reached if self._takes_poses else self._stop

    def blind_for(self, now: float) -> float:
        return PERIOD

    def setpoints(self, data: mujoco.MjData, ends: Floats, step: float) -> Floats:
        commands, start = super().setpoints(data, ends, step), self._targets
        path = commands - self._reached if self._takes_poses else step * commands.cumsum(axis=0)
        length = path[-1] @ path[-1]
        if length < 1e-16:
            return np.broadcast_to(start, (len(ends), len(start)))
        move = self._solve(data, commands[-1] if self._takes_poses else path[-1]) - start
        share = min(JOINT_SPEED * step * len(ends) / max(np.abs(move).max(), 1e-12), 1.0)
        if self._takes_poses:
            self._reached = self._reached + share * path[-1]
        elif self._winds_up(data, move):
            share = 0.0
        self._targets = start + share * move
        return start + np.outer(np.clip(path @ path[-1] / length, 0, 1), share * move)

    def _winds_up(self, data: mujoco.MjData, move: Floats) -> bool:
        """Whether something blocks the arm, and the move would only run further ahead of it."""
        lead = self._targets - self.joints.positions(data)
        usual = np.abs(data.qfrc_bias) + self._configuration.model.dof_frictionloss
        is_held = -np.sign(lead) * data.qfrc_constraint[self._dofs] > usual[self._dofs] + 1e-6
        is_far = np.abs(lead) > LEAD * self.joints.leads(np.zeros(len(lead)))
        return bool((is_held & is_far & (lead * move > 0)).any())

    def _solve(self, data: mujoco.MjData, command: Floats) -> Floats:
        """The joints for a pose, or for a shift and turn from the last targets."""
        configuration, positions = self._configuration, data.qpos.copy()
        positions[self._qpos] = self._targets
        configuration.update(positions)
        self._task.set_target(mink.SE3(self._goal(configuration.data, command)))
        for _ in range(8):
            try:
                motion = mink.solve_ik(
                    configuration, [self._task], 1.0, "daqp", 1e-6, False, [], self._frozen
                )
            except mink.NoSolutionFound as error:
                raise OtilError(f"{self.spec.topic}: the arm's IK has no solution") from error
            mujoco.mj_integratePos(configuration.model, positions, motion, 1.0)
            positions[self._qpos] = np.clip(positions[self._qpos], *self._ranges)
            if motion @ motion < TOLERANCE:  # The error that a step leaves is about its square.
                break
            configuration.update(positions)
        joints: Floats = positions[self._qpos]
        return joints

    def _goal(self, data: mujoco.MjData, command: Floats) -> Floats:
        """The tool's pose in the world, as mink has it: w, x, y, z, and then the position."""
        goal, axes = np.empty(7), self._frame.rotation(data)
        if self._takes_poses:
            origin, turn = self._frame.pose(data)
            mujoco.mju_mulQuat(goal[:4], turn, command[3:] / np.linalg.norm(command[3:]))
            goal[4:] = origin + axes @ command[:3]
        else:
            position, goal[:4] = self._tool.pose(data)
            mujoco.mju_quatIntegrate(goal[:4], self._tool.rotation(data).T @ axes @ command[3:], 1)
            goal[4:] = position + axes @ command[:3]
        return goal
