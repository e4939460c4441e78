"""What a `SimEnv` shows of a robot whose cameras have no encoder yet: the images themselves."""

from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.layout import Layout
from otil_ros.vision.binding import cameras, needs_encoder


class Observation:
    """The state; or a dict of `state`, less the cameras' numbers, and each topic's RGB image."""

    def __init__(self, layout: Layout) -> None:
        self._cameras = cameras(layout) if needs_encoder(layout.robot) else {}
        self._kept = [
            not (self._cameras and c.kind is Kind.KEYPOINT) for c in layout.state_coordinates
        ]
        self.space: gym.Space[Any] = gym.spaces.Box(-np.inf, np.inf, (sum(self._kept),), np.float64)
        if self._cameras and (sim := layout.robot.sim):
            sizes = {topic.lstrip("/"): spec.size for topic, spec in sim.cameras.items()}
            images = {
                k: gym.spaces.Box(0, 255, (*sizes[k][::-1], 3), np.uint8) for k in self._cameras
            }
            self.space = gym.spaces.Dict({"state": self.space, **images})

    def __call__(self, state: Floats) -> Any:
        if not self._cameras:
            return state
        from otil_ros.vision.frames import decode

        images = {key: decode(camera.latest).copy() for key, camera in self._cameras.items()}
        return {"state": state[self._kept], **images}


def prepare_evaluation(env: gym.Env[Any, Any]) -> list[str]:
    """Training only projects keypoints. From now on, render if that can work; and say which."""
    world = getattr(env, "world", None)
    is_projected = world and world.cameras and not world.cameras.renders
    return [world.cameras.render_if_alike()] if world and is_projected else []
