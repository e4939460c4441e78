"""Chooses the simulated controller for an entry of `action`."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.signals.joints import JointTrajectory
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.robot.spec import ActionSpec
from otil_ros.sim.drives import Drive, TrajectoryDrive
from otil_ros.sim.parts import JOINT_TRANSMISSIONS, Frame, Joints, carriers, frame_of, named_frame

_TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_POSES = ("geometry_msgs/msg/Pose", "geometry_msgs/msg/PoseStamped")


def make_drive(model: mujoco.MjModel, layout: Layout, channel: Channel) -> Drive:
    signal, spec, sim = channel.signal, channel.signal.spec, layout.robot.sim
    assert isinstance(spec, ActionSpec)
    assert sim
    if spec.joints:
        joints = Joints(model, sim, spec.joints, spec.topic)
        if isinstance(signal, JointTrajectory):
            return TrajectoryDrive(spec, joints, signal)
        return Drive(spec, joints, signal.read)
    if spec.type in (_POSES if spec.mode == "position" else _TWISTS) and spec.mode != "effort":
        if ends := _ends(model, layout, spec):
            from otil_ros.sim.cartesian import CartesianDrive  # Only this one needs mink.

            arm = _arm(model, layout, spec, ends[0])
            return CartesianDrive(model, spec, arm, ends, _twist_reader(spec, channel))
        if sim.wheels and spec.type in _TWISTS:
            return _diff_drive(model, sim, spec, _twist_reader(spec, channel))
    raise OtilError(
        f"{spec.topic}: the simulator takes `joints`, a twist with `sim.wheels`, "
        "or a twist or a pose with `tool`"
    )


def _twist_reader(spec: ActionSpec, channel: Channel) -> Callable[[Any], Floats]:
    """Linear and then angular, in SI units."""
    scale, coordinates = np.ones(6), channel.signal.coordinates
    for each, factor in zip(coordinates, np.resize(spec.scale or 1, len(coordinates)), strict=True):
        scale[3 * each.is_angular + "xyz".index(each.axis or "x")] = factor

    def read(message: Any) -> Floats:
        twist = getattr(message, "twist", message)
        v, w = twist.linear, twist.angular
        return scale * (v.x, v.y, v.z, w.x, w.y, w.z)

    return read


def _diff_drive(
    model: mujoco.MjModel, sim: SimSpec, spec: ActionSpec, read_twist: Callable[[Any], Floats]
) -> Drive:
    assert sim.wheels
    wheels, both, speeds = sim.wheels, np.arange(2), np.zeros((2, 6))
    speeds[:, 0] = 1 / wheels.radius
    speeds[:, 5] = np.array([-0.5, 0.5]) * wheels.separation / wheels.radius

    def read(message: Any) -> tuple[Indices, Floats]:
        return both, speeds @ read_twist(message)

    return Drive(spec, Joints(model, sim, [wheels.left, wheels.right], "sim.wheels"), read)


def _ends(model: mujoco.MjModel, layout: Layout, spec: ActionSpec) -> tuple[Frame, Frame] | None:
    """The tool that a Cartesian command moves, and the frame that it is given in."""
    sim = layout.robot.sim
    assert sim
    tool = named_frame(model, sim, spec.tool, spec.topic) if spec.tool else None
    measured = spec.measured and frame_of(model, sim, layout.robot.key_of(spec.measured))
    if measured:  # The poses of `sim.bodies` are in the world.
        return tool or measured, named_frame(model, sim, "world", spec.topic)
    return (tool, named_frame(model, sim, spec.frame_id or "world", spec.topic)) if tool else None


def _arm(model: mujoco.MjModel, layout: Layout, spec: ActionSpec, tool: Frame) -> Joints:
    """The driven joints that carry the tool, but for those that another entry commands."""
    sim = layout.robot.sim
    assert sim
    taken = [name for other in layout.robot.action for name in other.joints]
    driven = {*model.actuator_trnid[np.isin(model.actuator_trntype, JOINT_TRANSMISSIONS), 0]}
    driven -= {*Joints(model, sim, taken, "action").ids}
    ours = {theirs: name for name, theirs in sim.joints.items()}
    names = [model.joint(at).name for at in sorted(carriers(model, tool.body) & driven)]
    if not names:
        raise OtilError(f"{spec.topic}: in the model, no driven joint moves {tool.name}")
    return Joints(model, sim, [ours.get(name, name) for name in names], spec.topic)
