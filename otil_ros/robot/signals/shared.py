"""One JointState that commands some joints by position and others by speed, as in Isaac Sim."""

from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import joint_coordinate
from otil_ros.robot.messages import MessageType
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.spec import ActionSpec


class SharedJointState(Signal):
    """One entry's part of the message. NaN stands for a joint that is not in that mode."""

    spec: ActionSpec
    shares_message = True

    def __init__(self, spec: ActionSpec, kind: MessageType, joints: list[str]) -> None:
        """`joints` are those of all the entries on the topic."""
        super().__init__(spec, kind)
        if not spec.joints:
            raise OtilError(f"{kind.name} needs `joints`")
        self.coordinates = [joint_coordinate(spec.key, name, spec.mode) for name in spec.joints]
        self._joints = joints
        self._ours = [joints.index(name) for name in spec.joints]

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        self.offered, values = tuple(message.name), getattr(message, self.spec.mode)
        if len(values) not in (0, len(message.name)):
            raise OtilError(
                f"`{self.spec.mode}` has {len(values)} numbers for {len(message.name)} joints"
            )
        given = dict(zip(message.name, values, strict=False))
        found = np.array([given.get(name, np.nan) for name in self.spec.joints], np.float64)
        places = np.flatnonzero(~np.isnan(found))
        return places, found[places]

    def write(self, message: Any, values: Floats, period: float) -> None:
        message.name = self._joints
        if not len(getattr(message, self.spec.mode)):
            setattr(message, self.spec.mode, np.full(len(self._joints), np.nan))
        getattr(message, self.spec.mode)[self._ours] = values
