"""Simulated sensors: each gives the messages of one state topic."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.sim.parts import Frame, Joints
from otil_ros.sim.variation import Variation

Sensor = Callable[[mujoco.MjData, Variation], Any]

_POSES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped")


def make_sensor(model: mujoco.MjModel, layout: Layout, channel: Channel) -> Sensor:
    spec, sim = channel.signal.spec, layout.robot.sim
    assert sim
    message = channel.signal.kind.blank()
    if spec.type == "sensor_msgs/msg/JointState":
        names = [name for s in layout.robot.state if s.key == spec.key for name in s.joints]
        return _joint_sensor(message, Joints(model, sim, list(dict.fromkeys(names)), spec.topic))
    if spec.type not in _POSES:
        raise OtilError(f"{spec.topic}: the simulator gives JointState, Odometry and PoseStamped")
    frame = frame_of(model, sim, spec.key)
    if frame is None:
        raise OtilError(f"sim.bodies must name the body or site whose pose {spec.topic} gives")
    return _pose_sensor(message, model, frame)


def frame_of(model: mujoco.MjModel, sim: SimSpec, key: str) -> Frame | None:
    """The body or site whose pose a topic gives."""
    bodies = {topic.lstrip("/"): body for topic, body in sim.bodies.items()}
    return Frame(model, bodies[key], "sim.bodies") if key in bodies else None


def _joint_sensor(message: Any, joints: Joints) -> Sensor:
    def read(data: mujoco.MjData, variation: Variation) -> Any:
        message.name, message.position = joints.names, variation.measured(joints.positions(data))
        message.velocity, message.effort = joints.velocities(data), joints.efforts(data)
        if (order := variation.order(len(joints.names))) is not None:
            message.name = [joints.names[at] for at in order]
            for field in ("position", "velocity", "effort"):
                setattr(message, field, getattr(message, field)[order])
        return message

    return read


def _pose_sensor(message: Any, model: mujoco.MjModel, frame: Frame) -> Sensor:
    is_odometry = hasattr(message, "twist")
    pose = message.pose.pose if is_odometry else message.pose
    message.header.frame_id = "odom" if is_odometry else "world"
    if is_odometry:
        message.child_frame_id = frame.name
    p, q, turned = pose.position, pose.orientation, np.empty(4)

    def read(data: mujoco.MjData, variation: Variation) -> Any:
        position, turned[:] = frame.pose(data)
        if variation.noise:
            errors = variation.errors(6)
            position = position + errors[:3]
            mujoco.mju_quatIntegrate(turned, errors[3:], 1)
        p.x, p.y, p.z = position.tolist()
        q.w, q.x, q.y, q.z = turned.tolist()
        if is_odometry:
            w, v = message.twist.twist.angular, message.twist.twist.linear
            w.x, w.y, w.z, v.x, v.y, v.z = frame.velocity(model, data).tolist()
        return message

    return read
