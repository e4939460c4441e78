"""An array in a fixed order: a forward controller's command, or an embedding."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import joint_coordinate
from otil_ros.robot.messages import MessageType
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.signals.meaning import field_coordinate
from otil_ros.robot.signals.paths import Fixed
from otil_ros.robot.spec import ActionSpec, TopicSpec


class Array(Signal):
    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        super().__init__(spec, kind)
        self._field = spec.fields[0] if spec.fields else "data"
        shape = kind.fields().get(self._field, [None])[0]
        if len(spec.fields) > 1 or shape not in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            raise OtilError(
                f"`joints` and `size` name the items of one array, and {kind.name} "
                f"has no array `{', '.join(spec.fields) or 'data'}`"
            )
        quantity = spec.mode if isinstance(spec, ActionSpec) else "position"
        self.coordinates = [joint_coordinate(spec.key, name, quantity) for name in spec.joints] or [
            field_coordinate(spec.key, f"{self._field}.{at}", None) for at in range(spec.size or 0)
        ]
        self._fixed = Fixed(spec, kind)
        self._all = np.arange(len(self.labels))

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        if not self._fixed.is_ours(message):
            return self._all[:0], np.empty(0)
        values = np.asarray(getattr(message, self._field), np.float64)
        if len(values) != len(self.labels):
            raise OtilError(f"it has {len(values)} numbers, and the robot file {len(self.labels)}")
        return self._all, values

    def write(self, message: Any, values: Floats, period: float) -> None:
        self._fixed.write(message)
        setattr(message, self._field, values.astype(getattr(message, self._field).dtype))
