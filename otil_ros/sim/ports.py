"""Connects the topics of a robot file to the joints, bodies and actuators of a model."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.robot.spec import ActionSpec
from otil_ros.sim.variation import Variation

Sensor = Callable[[mujoco.MjData, Variation], Any]

_POSES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped")
_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")


def lookup(find: Callable[[str], Any], name: str, place: str) -> Any:
    try:
        return find(name)
    except KeyError as error:
        raise OtilError(f"{place}: in the model, {error.args[0]}") from error


def make_sensor(model: mujoco.MjModel, layout: Layout, channel: Channel) -> Sensor:
    spec = channel.signal.spec
    message = channel.signal.kind.blank()
    if spec.type == "sensor_msgs/msg/JointState":
        names = [name for s in layout.robot.state if s.key == spec.key for name in s.joints]
        joints = [lookup(model.joint, name, spec.topic) for name in dict.fromkeys(names)]
        return _joint_sensor(message, joints)
    if spec.type not in _POSES:
        raise OtilError(f"{spec.topic}: the simulator gives JointState, Odometry and PoseStamped")
    assert layout.robot.sim
    bodies = {topic.lstrip("/"): body for topic, body in layout.robot.sim.bodies.items()}
    if spec.key not in bodies:
        raise OtilError(f"sim.bodies must name the body whose pose {spec.topic} gives")
    return _body_sensor(message, model, lookup(model.body, bodies[spec.key], "sim.bodies"))


def _joint_sensor(message: Any, joints: list[Any]) -> Sensor:
    positions = np.array([joint.qposadr[0] for joint in joints])
    dofs = np.array([joint.dofadr[0] for joint in joints])
    names = [joint.name for joint in joints]

    def read(data: mujoco.MjData, variation: Variation) -> Any:
        order = variation.order(len(names))
        message.name = [names[at] for at in order]
        message.position = variation.measured(data.qpos[positions[order]])
        message.velocity, message.effort = data.qvel[dofs[order]], data.qfrc_actuator[dofs[order]]
        return message

    return read


def _body_sensor(message: Any, model: mujoco.MjModel, body: Any) -> Sensor:
    is_odometry = hasattr(message, "twist")
    pose = message.pose.pose if is_odometry else message.pose
    message.header.frame_id = "odom" if is_odometry else "world"
    if is_odometry:
        message.child_frame_id = body.name
    index, velocity = body.id, np.zeros(6)

    def read(data: mujoco.MjData, variation: Variation) -> Any:
        p, q, turned = pose.position, pose.orientation, data.xquat[index].copy()
        mujoco.mju_quatIntegrate(turned, variation.measured(np.zeros(3)), 1)
        p.x, p.y, p.z = variation.measured(data.xpos[index]).tolist()
        q.w, q.x, q.y, q.z = turned.tolist()
        if is_odometry:
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, index, velocity, 1)
            w, v = message.twist.twist.angular, message.twist.twist.linear
            w.x, w.y, w.z, v.x, v.y, v.z = velocity.tolist()
        return message

    return read


class Drive:
    """Sets the controls of some actuators from the messages of one command topic."""

    def __init__(
        self,
        model: mujoco.MjModel,
        spec: ActionSpec,
        joints: list[str],
        read: Callable[[Any], tuple[Indices, Floats]],
    ) -> None:
        self._spec, self._read = spec, read
        found = [lookup(model.joint, name, spec.topic) for name in joints]
        self._positions = np.array([joint.qposadr[0] for joint in found])
        self._actuators = np.array([_actuator(model, joint) for joint in found])

    def controls(self, message: Any) -> tuple[Indices, Floats]:
        """The actuators that a message commands, and their controls."""
        places, values = self._read(message)
        if not np.isfinite(values).all():
            raise OtilError("it has a NaN or an infinity")
        return self._actuators[places], values

    def rest(self, data: mujoco.MjData) -> None:
        data.ctrl[self._actuators] = data.qpos[self._positions]
        self.expire(data)

    def expire(self, data: mujoco.MjData) -> None:
        if self._spec.mode != "position":
            data.ctrl[self._actuators] = self._spec.stop or 0.0


def make_drive(model: mujoco.MjModel, sim: SimSpec, channel: Channel) -> Drive:
    spec = channel.signal.spec
    assert isinstance(spec, ActionSpec)
    if spec.joints:
        return Drive(model, spec, spec.joints, channel.signal.read)
    if spec.type not in _TWISTS or sim.wheels is None:
        raise OtilError(f"{spec.topic}: the simulator takes `joints`, or a Twist with `sim.wheels`")
    wheels, both = sim.wheels, np.arange(2)

    def read(message: Any) -> tuple[Indices, Floats]:
        twist = getattr(message, "twist", message)
        turn = twist.angular.z * wheels.separation / 2
        return both, np.array([twist.linear.x - turn, twist.linear.x + turn]) / wheels.radius

    return Drive(model, spec, [wheels.left, wheels.right], read)


def _actuator(model: mujoco.MjModel, joint: Any) -> int:
    drives = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    found = np.flatnonzero(drives & (model.actuator_trnid[:, 0] == joint.id))
    if not len(found):
        raise OtilError(f"in the model, no actuator drives the joint {joint.name}")
    return int(found[0])
