"""Joins an encoder to a robot. Nothing here loads OpenCV for a robot with no camera."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.signals.camera import IMAGE_TYPES, Camera, EncodedSpec, Reader
from otil_ros.robot.spec import Robot, StateSpec

if TYPE_CHECKING:
    from otil_ros.vision.encoder import Encoder


def cameras(layout: Layout) -> dict[str, Camera]:
    return {c.signal.spec.key: c.signal for c in layout.state if isinstance(c.signal, Camera)}


def columns(layout: Layout, key: str) -> Indices:
    """Where a camera's numbers are in the state."""
    return np.flatnonzero([each.topic == key for each in layout.state_coordinates])


def needs_encoder(robot: Robot) -> bool:
    return any(s.type in IMAGE_TYPES and not isinstance(s, EncodedSpec) for s in robot.state)


def with_encoder(robot: Robot, encoder: Reader | bytes | None) -> Robot:
    """The robot, such that every layout made from it reads its cameras with `encoder`.

    With None it is the robot as its file has it.
    """
    if not any(spec.type in IMAGE_TYPES for spec in robot.state):
        return robot
    if isinstance(encoder, bytes):
        from otil_ros.vision.encoder import Encoder

        encoder = Encoder.from_bytes(encoder)
    state = []
    for spec in robot.state:
        if spec.type in IMAGE_TYPES:
            keys = {key: value for key, value in spec if key != "encoder"}
            spec = EncodedSpec(**keys, encoder=encoder) if encoder else StateSpec(**keys)
        state.append(spec)
    return robot.model_copy(update={"state": state})


def encoder_of(layout: Layout | None) -> "Encoder | None":
    if not (found := list(cameras(layout).values()) if layout else []):
        return None
    from otil_ros.vision.encoder import Encoder

    return found[0].encoder if isinstance(found[0].encoder, Encoder) else None


def encoder_bytes(layout: Layout | None) -> bytes | None:
    """What a policy that is trained on this layout must carry."""
    encoder = encoder_of(layout)
    return encoder.to_bytes() if encoder else None


class Observer:
    """Makes states of observations that have images. Use one for each episode."""

    def __init__(self, encoder: bytes | None) -> None:
        self._data = encoder
        self._readers: dict[str, Any] = {}

    def __call__(self, observation: Floats | Mapping[str, Any]) -> Floats:
        if not isinstance(observation, Mapping):
            return observation if np.ndim(observation) < 2 else self._screen(observation)
        if self._data is None:
            raise OtilError("the observation has images, and the policy was trained with no camera")
        from otil_ros.vision.encoder import Encoder

        views = Encoder.from_bytes(self._data).views
        if missing := {"state", *views} - set(observation):
            raise OtilError(f"the observation has no {missing.pop()!r}")
        state = np.asarray(observation["state"], np.float64)
        for key, view in views.items():
            if key not in self._readers:
                self._readers[key] = view.reader()
            state = np.insert(state, view.column, self._readers[key](observation[key]))
        return state

    def _screen(self, frame: Any) -> Floats:
        if self._data is None:
            raise OtilError("the observation is not a vector, and the policy was trained on those")
        from otil_ros.vision.screen import Screen

        if not self._readers:
            self._readers[""] = Screen.from_bytes(self._data).reader()
        return np.asarray(self._readers[""](frame))
