"""Simulated sensors: each gives the messages of one state topic."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from otil_ros.errors import OtilError
from otil_ros.robot.entries import SCAN
from otil_ros.robot.layout import Channel, Layout
from otil_ros.sim.lidar import Lidar
from otil_ros.sim.parts import Frame, Joints, ends_of
from otil_ros.sim.variation import Variation

Sensor = Callable[[mujoco.MjData, Variation], Any]

_POSES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped")


def make_sensor(model: mujoco.MjModel, layout: Layout, channel: Channel) -> Sensor:
    spec, sim = channel.signal.spec, layout.robot.sim
    assert sim
    message = channel.signal.kind.blank()
    specs = [each for each in layout.robot.state if each.key == spec.key]
    if spec.type == "sensor_msgs/msg/JointState":
        names = dict.fromkeys(name for each in specs for name in each.joints)
        return _joint_sensor(message, Joints(model, sim, list(names), spec.topic))
    if spec.type not in (*_POSES, SCAN):
        raise OtilError(
            f"{spec.topic}: the simulator gives JointState, Odometry, PoseStamped, LaserScan, "
            "images and frames"
        )
    ends = ends_of(model, sim, specs[0])
    if ends is None:
        raise OtilError(f"sim.bodies must name the body or site that {spec.topic} comes from")
    if spec.type == SCAN:
        return Lidar(model, ends[0], specs, message)
    odometry = "odom" if hasattr(message, "twist") else None
    message.header.frame_id = specs[0].reference or odometry or "world"
    return _pose_sensor(message, model, *ends)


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


def _pose_sensor(message: Any, model: mujoco.MjModel, frame: Frame, reference: Frame) -> Sensor:
    is_odometry = hasattr(message, "twist")
    pose = message.pose.pose if is_odometry else message.pose
    if is_odometry:
        message.child_frame_id = frame.name
    in_world = reference.name == "world"
    p, q, turned = pose.position, pose.orientation, np.empty(4)

    def read(data: mujoco.MjData, variation: Variation) -> Any:
        position, turned[:] = frame.pose(data) if in_world else frame.pose_in(reference, data)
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
