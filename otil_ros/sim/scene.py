"""Adds the robot file's `sim.scene` to a model."""

import math
from typing import Any

import mujoco
import numpy as np

from otil_ros.errors import OtilError
from otil_ros.robot.scene_spec import (
    Colour,
    FixtureSpec,
    GoalSpec,
    ObjectSpec,
    SceneSpec,
    TableSpec,
    ViewSpec,
)

COLOURS = {
    "red": (0.85, 0.1, 0.1),
    "green": (0.2, 0.7, 0.3),
    "blue": (0.15, 0.3, 0.85),
    "yellow": (0.95, 0.8, 0.15),
    "white": (0.95, 0.95, 0.95),
    "grey": (0.55, 0.55, 0.58),
    "black": (0.1, 0.1, 0.1),
}
WOOD = (0.76, 0.72, 0.64)
TABLE_THICKNESS = 0.04
EVERYTHING = 2**31 - 1  # As a contact mask: whatever the model lets collide at all.
_GEOM = mujoco.mjtGeom


def add_scene(spec: mujoco.MjSpec, scene: SceneSpec) -> None:
    """Each thing becomes a body of its name. Fixtures and goals are mocap bodies."""
    model = spec.compile()
    bodies = {model.body(at).name for at in range(model.nbody)}
    cameras = {model.camera(at).name for at in range(model.ncam)}
    if taken := bodies & set(scene.names) | cameras & set(scene.cameras):
        raise OtilError(f"sim.scene: the model already has a {min(taken)}; choose another name")
    floors = model.geom_pos[model.geom_type == _GEOM.mjGEOM_PLANE, 2]
    if scene.objects and not (scene.table or scene.fixtures or len(floors)):
        raise OtilError("sim.scene: the objects have nothing to stand on; add `table: {height: 0}`")
    ground = scene.table.height if scene.table else max(floors, default=0.0)

    builder = _Builder(spec, ground)
    if scene.table:
        builder.table(scene.table)
    for name, thing in (*scene.objects.items(), *scene.fixtures.items()):
        builder.solid(name, thing)
    for name, goal in scene.goals.items():
        builder.goal(name, goal)
    for name, view in scene.cameras.items():
        builder.camera(name, view)
    if not model.nlight:
        spec.worldbody.add_light(
            pos=[0, 0, ground + 3], cutoff=80, exponent=0, specular=[0, 0, 0], castshadow=False
        )
    builder.extend_keyframes()


class _Builder:
    def __init__(self, spec: mujoco.MjSpec, ground: float) -> None:
        self._spec, self._ground = spec, ground
        self._free: list[Any] = []
        self._mocap: list[Any] = []
        # The model's own defaults, such as a robot's density or friction, are not the scene's.
        self._plain = mujoco.MjSpec()

    def table(self, table: TableSpec) -> None:
        body = self._spec.worldbody.add_body(name="table", pos=[*table.at, table.height])
        if table.size:
            size = np.array([*table.size, TABLE_THICKNESS]) / 2
            self._geom(body, _GEOM.mjGEOM_BOX, size, WOOD).pos = [0, 0, -size[2]]
        else:
            self._geom(body, _GEOM.mjGEOM_PLANE, [2, 2, 0.1], WOOD)

    def solid(self, name: str, thing: FixtureSpec) -> None:
        if thing.box:
            kind, whole = _GEOM.mjGEOM_BOX, thing.box
        elif thing.cylinder:
            kind, whole = _GEOM.mjGEOM_CYLINDER, (*thing.cylinder, thing.cylinder[1])
        else:
            assert thing.sphere
            kind, whole = _GEOM.mjGEOM_SPHERE, (thing.sphere,) * 3
        size = np.array(whole) / 2
        body = self._body(name, thing.at, size[2], free=isinstance(thing, ObjectSpec))
        body.quat = [math.cos(thing.yaw / 2), 0, 0, math.sin(thing.yaw / 2)]
        geom = self._geom(body, kind, size, thing.colour)
        if thing.friction:  # Without priority, MuJoCo takes the greater of two frictions.
            geom.friction[0], geom.priority = thing.friction, 1
        if isinstance(thing, ObjectSpec) and thing.mass:
            geom.mass = thing.mass

    def goal(self, name: str, goal: GoalSpec) -> None:
        body = self._body(name, goal.at, 0, free=False)
        kind = _GEOM.mjGEOM_CYLINDER if len(goal.at) == 2 else _GEOM.mjGEOM_SPHERE
        geom = self._geom(body, kind, [goal.radius, 0.0005, 0], goal.colour)
        geom.contype = geom.conaffinity = 0

    def camera(self, name: str, view: ViewSpec) -> None:
        back = np.subtract(view.at, view.towards)
        right = np.cross([0, 0, 1], back) if back[:2].any() else np.array([0, -1, 0])
        axes = [*right, *np.cross(back, right)]
        self._spec.worldbody.add_camera(
            self._plain.default, name=name, pos=view.at, xyaxes=axes, fovy=view.fovy
        )

    def extend_keyframes(self) -> None:
        """The scene's bodies come last, so each keyframe keeps them where the scene put them."""
        added = {
            "qpos": [x for body in self._free for x in (*body.pos, *body.quat)],
            "qvel": [0.0] * 6 * len(self._free),
            "mpos": [x for body in self._mocap for x in body.pos],
            "mquat": [x for body in self._mocap for x in body.quat],
        }
        for key in self._spec.keys:
            for part, more in added.items():
                if len(own := getattr(key, part)):
                    setattr(key, part, [*own, *more])

    def _body(self, name: str, at: list[float], half_height: float, free: bool) -> Any:
        x, y, z = [*at, self._ground + half_height][:3]
        body = self._spec.worldbody.add_body(name=name, pos=[x, y, z], mocap=not free)
        (self._free if free else self._mocap).append(body)
        if free:
            body.add_freejoint()
        return body

    def _geom(self, body: Any, kind: Any, size: Any, colour: Colour) -> Any:
        rgb = COLOURS[colour] if isinstance(colour, str) else colour
        geom = body.add_geom(self._plain.default, type=kind, size=size, rgba=[*rgb, 1])
        geom.contype = geom.conaffinity = EVERYTHING
        return geom
