"""Where a detector would find a model's objects, from a few rays and no rendering."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.sim.parts import robot_geoms

NEAR = 1e-3
_SHOWN = np.array([1, 1, 1, 0, 0, 0], np.uint8)  # The geom groups that are rendered.
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_NO_NORMALS = {"normal": None} if "normal" in (mujoco.mj_multiRay.__doc__ or "") else {}


@dataclass(frozen=True)
class Pinhole:
    """A camera on a body. Its axes are right, down and ahead; lengths in it are image widths."""

    body: int
    position: Floats
    axes: Floats
    focal: float
    height: float

    @classmethod
    def of(cls, model: mujoco.MjModel, camera: int, height: float) -> "Pinhole":
        axes = np.empty(9)
        mujoco.mju_quat2Mat(axes, model.cam_quat[camera])
        focal = height / 2 / np.tan(np.radians(model.cam_fovy[camera]) / 2)
        body, position = int(model.cam_bodyid[camera]), model.cam_pos[camera].copy()
        return cls(body, position, axes.reshape(3, 3) * [1, -1, -1], focal, height)

    def moved(self, change: Floats) -> "Pinhole":
        """By a shift and a rotation vector in its own axes, and the log of a zoom."""
        return replace(
            self,
            position=self.position + self.axes @ change[:3],
            axes=self.axes @ Rotation.from_rotvec(change[3:6].copy()).as_matrix(),
            focal=self.focal * float(np.exp(change[6])),
        )

    def in_world(self, data: mujoco.MjData) -> tuple[Floats, Floats]:
        mount = data.xmat[self.body].reshape(3, 3)
        return data.xpos[self.body] + mount @ self.position, mount @ self.axes

    def on_mount(self, data: mujoco.MjData, points: Floats) -> Floats:
        return np.asarray((points - data.xpos[self.body]) @ data.xmat[self.body].reshape(3, 3))

    def project(self, points: Floats) -> Floats:
        """Points in its body's frame, as x, y and the image widths that a metre spans there."""
        own = (points - self.position) @ self.axes
        scale = self.focal / np.maximum(own[..., 2:], NEAR)
        return np.concatenate([own[..., :2] * scale, scale], axis=-1)

    def cast(
        self, model: mujoco.MjModel, data: mujoco.MjData, places: Floats
    ) -> tuple[Indices, Floats]:
        """The geom that is seen at each place of the image, or -1, and the point on it."""
        origin, axes = self.in_world(data)
        rays = places @ axes[:, :2].T + self.focal * axes[:, 2]
        geoms, lengths = np.empty(len(rays), np.int32), np.empty(len(rays))
        mujoco.mj_multiRay(
            *(model, data, origin, rays.ravel(), _SHOWN, True, -1, geoms, lengths),
            **_NO_NORMALS,
            nray=len(rays),
            cutoff=100,
        )
        return geoms.astype(np.intp), origin + rays * lengths[:, None]


@dataclass(frozen=True)
class Thing:
    """The geoms of one colour on one body that is not the robot's."""

    body: int
    geoms: Mask
    """With one more at the end, for a ray that hits nothing."""
    corners: Floats
    """Of a box around them, in the body's frame."""
    colour: Floats

    def box(self, data: mujoco.MjData) -> Floats:
        return np.asarray(
            data.xpos[self.body] + self.corners @ data.xmat[self.body].reshape(3, 3).T
        )

    def shift(self, model: mujoco.MjModel, data: mujoco.MjData, move: Floats) -> bool:
        """Move it if it is loose, or along its slide, and say whether it can be."""
        root = model.body_rootid[self.body]
        joint = model.body_jntadr[model.body_weldid[self.body]]
        if (mocap := model.body_mocapid[root]) >= 0:
            data.mocap_pos[mocap] += move
        elif joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            data.qpos[model.jnt_qposadr[joint] :][:3] += move
        elif joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:
            slid = data.qpos[at := model.jnt_qposadr[joint]] + move @ data.xaxis[joint]
            limits = model.jnt_range[joint] if model.jnt_limited[joint] else (-np.inf, np.inf)
            data.qpos[at] = np.clip(slid, *limits)
        else:
            return False
        mujoco.mj_kinematics(model, data)
        return True


def things(model: mujoco.MjModel) -> list[Thing]:
    groups: dict[tuple[int, tuple[float, ...]], list[int]] = {}
    for geom in np.flatnonzero(~robot_geoms(model)[:-1] & (model.geom_rbound > 0)).tolist():
        material = model.geom_matid[geom]
        colour = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
        if colour[3] and _SHOWN[model.geom_group[geom]]:
            groups.setdefault((int(model.geom_bodyid[geom]), tuple(colour[:3])), []).append(geom)
    found = []
    for (body, rgb), geoms in groups.items():
        points, turn = [], np.empty(9)
        for geom in geoms:
            mujoco.mju_quat2Mat(turn, model.geom_quat[geom])
            own = model.geom_aabb[geom, :3] + model.geom_aabb[geom, 3:] * _CORNERS
            points += list(model.geom_pos[geom] + own @ turn.reshape(3, 3).T)
        corners = np.where(_CORNERS > 0, np.max(points, axis=0), np.min(points, axis=0))
        mask = np.isin(np.arange(model.ngeom + 1), geoms)
        found.append(Thing(body, mask, corners, np.array(rgb, np.float64)))
    return found


@cache
def _lattice(count: int) -> Floats:
    steps = np.arange(count) + 0.5
    return np.column_stack([steps / count, steps * 0.6180339887 % 1])


def sight(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    camera: Pinhole,
    thing: Thing,
    allowed: Mask,
    rays: int = 55,
) -> Floats:
    """The centre and the size of what shows of a thing in the `allowed` pixels; else zeros."""
    box = camera.project(camera.on_mount(data, thing.box(data)))[:, :2]
    edge = np.array([0.4999, camera.height * 0.4999])
    low = np.maximum(box.min(axis=0), -edge)
    width, height = span = np.minimum(box.max(axis=0), edge) - low
    if width <= 0 or height <= 0:
        return np.zeros(3)
    places = low + _lattice(rays) * span
    columns, rows = ((places + edge) * allowed.shape[1]).astype(np.intp).T
    hits = thing.geoms[camera.cast(model, data, places)[0]] & allowed[rows, columns]
    if not (count := np.count_nonzero(hits)):
        return np.zeros(3)
    return np.array([*(hits @ places / count), (width * height * count / rays) ** 0.5])
