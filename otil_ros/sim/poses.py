"""Poses a MuJoCo model by recorded states, and outlines it. Nothing is rendered or simulated."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.sim.target import RobotTarget, Target
from otil_ros.sim.world import World

_SIDE = np.array([[1, 0, 0], [0, 0, 1]])
_ABOVE = np.array([[1, 0, 0], [0, 0.82, 0.57]])
_GROUND, _BALL, _CAPSULE, _CYLINDER = (
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}"))
    for name in ("HFIELD", "SPHERE", "CAPSULE", "CYLINDER")
)
_READING = re.compile(r"(cos\()?([^: ]+):([^ ()]+)\.(position|x|y|z|yaw)\)?")


def outlines(target: Target, states: Floats) -> Floats | None:
    """(states, shapes, 5): each shape as a thick line, by its two ends and its radius.

    None if the states do not pose a model.
    """
    if isinstance(target, RobotTarget):
        if not target.layout.robot.sim:
            return None
        world = World(target.layout)
        model, data, pose = world.model, world.data, _robot_poser(world)
        view = _ABOVE
    else:
        task: Any = target.env.unwrapped
        parts = getattr(task, "observation_structure", {})
        if not {"skipped_qpos", "qpos"} <= parts.keys():
            return None
        model, data = task.model, mujoco.MjData(task.model)
        view = _SIDE if model.nq == model.nv else _ABOVE

        def pose(state: Floats) -> None:
            data.qpos[parts["skipped_qpos"] :] = state[: parts["qpos"]]

    frames = []
    for state in states:
        pose(state)
        mujoco.mj_kinematics(model, data)
        frames.append(_outline(model, data, view))
    return np.array(frames)


def _robot_poser(world: World) -> Callable[[Floats], None]:
    bodies = {topic.lstrip("/"): body for topic, body in world.spec.bodies.items()}
    settable = []
    for at, name in enumerate(world.layout.state_names):
        if match := _READING.fullmatch(name):
            is_angle, topic, label, part = match.groups()
            is_pose = label.endswith(("position", "orientation"))
            place = label if part == "position" else f"{bodies.get(topic)}.{part}" * is_pose
            with suppress(OtilError):  # A body that a chain of joints places.
                world.place(place, 0)
                settable.append((place, at, is_angle))

    def pose(state: Floats) -> None:
        for place, at, is_angle in settable:
            world.place(place, np.arctan2(state[at + 1], state[at]) if is_angle else state[at])

    return pose


def _outline(model: mujoco.MjModel, data: mujoco.MjData, view: Any) -> Floats:
    solid = model.geom_type > _GROUND
    kinds = np.append(model.site_type, model.geom_type[solid])
    sizes = np.vstack([model.site_size, model.geom_size[solid]])
    centres = np.vstack([data.site_xpos, data.geom_xpos[solid]])
    axes = np.vstack([data.site_xmat, data.geom_xmat[solid]]).reshape(-1, 3, 3)
    is_round, is_ball = np.isin(kinds, (_CAPSULE, _CYLINDER)), kinds == _BALL
    radii = np.where(is_round | is_ball, sizes[:, 0], np.median(sizes, axis=1))
    lengths = np.where(is_round, sizes[:, 1], sizes.max(axis=1))
    halves = np.maximum(lengths - radii * (kinds != _CAPSULE), 0) * ~is_ball
    along = axes[np.arange(len(axes)), :, np.where(is_round, 2, sizes.argmax(axis=1))]
    ends = [(centres + sign * along * halves[:, None]) @ view.T for sign in (-1, 1)]
    return np.column_stack([*ends, radii])
