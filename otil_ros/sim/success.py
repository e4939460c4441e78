"""Judges an episode by the robot file's `success`, from the simulator's true state."""

import math
from collections.abc import Callable
from functools import partial

import mujoco
import numpy as np
from numpy.typing import NDArray

from otil_ros.errors import OtilError
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.robot.spec import Robot
from otil_ros.robot.success_spec import NearSpec, SuccessSpec

Condition = Callable[[], bool]


class Success:
    """`reset` at the start of an episode and `watch` at each step; `unmet` is the verdict.

    It is for evaluation alone: no learner sees it.
    """

    def __init__(self, spec: SuccessSpec, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._now: dict[str, Condition] = {}
        for name, limits in spec.bounds.items():
            self._now[f"{name} is in {list(limits)}"] = self._inside(name, *limits)
        for name, near in spec.near.items():
            self._now[f"{name} is within {near.within:g} m of {near.to}"] = self._near(name, near)
        for name, others in spec.touching.items():
            for other in others:
                self._now[f"{name} touches {other}"] = self._contact(name, [other], True)
        for name, others in spec.apart.items():
            self._now[f"{name} is clear of {', '.join(others)}"] = self._contact(name, others)
        self._once = {
            f"{name} has been in {list(limits)}": self._inside(name, *limits)
            for name, limits in spec.once.items()
        }
        self._always = {
            f"{name} has kept clear of {', '.join(others)}": self._contact(name, others)
            for name, others in spec.avoid.items()
        }
        self.reset()

    def reset(self) -> None:
        self._awaited = list(self._once)
        self._broken: list[str] = []

    def watch(self) -> None:
        """Note what `once` and `avoid` ask about the episode's past."""
        self._awaited = [text for text in self._awaited if not self._once[text]()]
        self._broken = [
            text for text, holds in self._always.items() if text in self._broken or not holds()
        ]

    def unmet(self) -> list[str]:
        """The conditions that would not hold if the episode ended now. On success, none."""
        now = [text for text, holds in self._now.items() if not holds()]
        return [*self._awaited, *self._broken, *now]

    def _inside(self, name: str, low: float, high: float) -> Condition:
        measure = self._quantity(name)
        return lambda: low <= measure() <= high

    def _quantity(self, name: str) -> Callable[[], float]:
        """A joint's position, or `body.x`, `.y`, `.z`, `.yaw`, `.tilt` or `.speed`."""
        model, data = self._model, self._data
        owner, _, part = name.rpartition(".")
        if owner and part in _PARTS:
            return partial(_PARTS[part], model, data, self._body(owner))
        # Only slides and hinges have one number.
        joints = [model.joint(at) for at in np.flatnonzero(model.jnt_type >= _SLIDE)]
        places = {joint.name: int(joint.qposadr[0]) for joint in joints}
        if name not in places:
            raise OtilError(
                f"success: {name} is neither a body's .{', .'.join(_PARTS)}, "
                f"nor one of the model's joints: {', '.join(places)}"
            )
        return lambda: float(data.qpos[places[name]])

    def _near(self, name: str, near: NearSpec) -> Condition:
        positions, body, to = self._data.xpos, self._body(name), near.to
        # A row of `positions` is a view, so it follows its body.
        goal = positions[self._body(to), :2] if isinstance(to, str) else np.array(to)
        return lambda: math.dist(positions[body, : len(goal)], goal) <= near.within

    def _contact(self, name: str, others: list[str], wanted: bool = False) -> Condition:
        ours, theirs = self._geoms(name), np.any([self._geoms(each) for each in others], axis=0)

        def holds() -> bool:
            contacts = self._data.contact
            one, other = contacts.geom[contacts.dist <= 0].T
            return bool((ours[one] & theirs[other] | theirs[one] & ours[other]).any()) == wanted

        return holds

    def _geoms(self, name: str) -> NDArray[np.bool_]:
        """Which geoms belong to a body or to what hangs from it; or the geom of that name."""
        model = self._model
        geom = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name)
        if geom >= 0 and mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name) < 0:
            return np.asarray(np.arange(model.ngeom) == geom)
        root = self._body(name)
        inside = np.arange(model.nbody) == root
        if root:  # Everything hangs from the world, which stands for its own geoms.
            for body in range(root + 1, model.nbody):  # Parents come before their children.
                inside[body] = inside[model.body_parentid[body]]
        geoms = inside[model.geom_bodyid]
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        collides[model.pair_geom1] = collides[model.pair_geom2] = True
        if not (geoms & collides).any():
            raise OtilError(f"success: {name} can touch nothing, as no geom of it collides")
        return np.asarray(geoms)

    def _body(self, name: str) -> int:
        names = [self._model.body(at).name for at in range(self._model.nbody)]
        if not name or name not in names:
            have = ", ".join(filter(None, names))
            raise OtilError(f"success: the model has no body {name!r}; it has {have}")
        return names.index(name)


def _speed(model: mujoco.MjModel, data: mujoco.MjData, body: int) -> float:
    velocity = np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, velocity, 0)
    return math.hypot(*velocity[3:])


_SLIDE = int(mujoco.mjtJoint.mjJNT_SLIDE)
_PARTS: dict[str, Callable[[mujoco.MjModel, mujoco.MjData, int], float]] = {
    "x": lambda _, data, body: data.xpos[body, 0],
    "y": lambda _, data, body: data.xpos[body, 1],
    "z": lambda _, data, body: data.xpos[body, 2],
    "yaw": lambda _, data, body: math.atan2(data.xmat[body, 3], data.xmat[body, 0]),
    "tilt": lambda _, data, body: math.acos(min(max(data.xmat[body, 8], -1), 1)),
    "speed": _speed,
}


def success_of(robot: Robot) -> SuccessSpec | None:
    """The file's own `success`, or else that of the built-in task that it names."""
    presets = {path.stem: path for path in PRESETS.glob("*.yaml")}
    if robot.success or not robot.sim or robot.sim.task not in presets:
        return robot.success
    return load_robot(presets[robot.sim.task]).success
