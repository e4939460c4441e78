"""A simulated lidar: beams in the x-y plane of a body or a site."""

import math
from typing import Any

import mujoco
import numpy as np

from otil_ros.errors import OtilError
from otil_ros.robot.spec import StateSpec
from otil_ros.sim.parts import Frame
from otil_ros.sim.variation import Variation

BEAMS = 360
_FIRST_GROUP = np.array([1, 0, 0, 0, 0, 0], np.uint8)
_NORMALS = (None,) if "normal" in (mujoco.mj_multiRay.__doc__ or "") else ()  # Newer MuJoCo's.


class Lidar:
    """It sees what is solid, and not the robot that carries it. No return is infinite."""

    def __init__(
        self, model: mujoco.MjModel, frame: Frame, specs: list[StateSpec], message: Any
    ) -> None:
        for spec in specs:
            if spec.fields or spec.size or not spec.max_range:
                raise OtilError(
                    f"{spec.topic}: to be simulated, a scan takes `sectors` and a `max_range`, "
                    "since the model does not know the real lidar's beams or its reach"
                )
        self._model, self._frame, self._message = model, frame, message
        count = max(
            BEAMS,
            *(math.ceil((s.sectors or 0) * math.tau / np.ptp(s.span or (0, 6))) for s in specs),
        )
        angles = np.arange(count) * math.tau / count
        self._beams = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(count)])
        self._hits, self._ranges = np.zeros(count, np.int32), np.zeros(count)
        root = model.body_rootid[frame.body]
        is_own = (model.body_rootid[model.geom_bodyid] == root) & bool(root)
        self._groups = is_own | ((model.geom_contype | model.geom_conaffinity) == 0)
        message.header.frame_id = frame.name
        message.angle_max, message.angle_increment = angles[-1], angles[1]
        message.range_max = max(spec.max_range or 0 for spec in specs)

    def __call__(self, data: mujoco.MjData, variation: Variation) -> Any:
        model, message, ranges = self._model, self._message, self._ranges
        origin, beams = self._frame.pose(data)[0], self._beams @ self._frame.rotation(data).T
        groups, model.geom_group[:] = model.geom_group.copy(), self._groups
        outputs = self._hits, ranges, *_NORMALS, len(ranges), message.range_max
        mujoco.mj_multiRay(model, data, origin, beams.ravel(), _FIRST_GROUP, True, -1, *outputs)
        model.geom_group[:] = groups
        is_hit = (ranges >= 0) & (ranges <= message.range_max)
        measured = np.maximum(variation.measured(ranges), 1e-3)
        message.ranges = np.where(is_hit, measured, np.inf).astype(np.float32)
        return message
