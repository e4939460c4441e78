"""A world's cameras. They give images; or with an encoder, keypoints, projected or rendered."""

from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cv2
import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import set_time
from otil_ros.robot.signals.camera import Camera, Keypoints
from otil_ros.robot.sim_spec import CameraSpec
from otil_ros.sim.keypoints import Projector, put_things
from otil_ros.sim.parts import lookup
from otil_ros.sim.placement import Placement, Stage, describe, place
from otil_ros.sim.renderer import Renderer
from otil_ros.vision.binding import encoder_of, with_encoder
from otil_ros.vision.encoder import Track
from otil_ros.vision.frames import Frame, fill
from otil_ros.vision.scene import MOVED

if TYPE_CHECKING:
    from otil_ros.sim.world import World

MEMORY = 1.0  # Seconds of the past that are kept, for a camera that is late.
_PLACED: dict[tuple[str, str], dict[str, Placement]] = {}


class Cameras:
    def __init__(self, world: "World") -> None:
        self._world, self._model, self._then = world, world.model, mujoco.MjData(world.model)
        given = {topic.lstrip("/"): spec for topic, spec in world.spec.cameras.items()}
        self.channels = {
            c.signal.spec.key: c for c in world.layout.state if isinstance(c.signal, Camera)
        }
        for key in self.channels.keys() - given.keys():
            raise OtilError(f"sim.cameras must name the camera of the model that gives {key}")
        self.specs: dict[str, CameraSpec] = {key: given[key] for key in self.channels}
        self._ids = {
            k: lookup(self._model.camera, s.name, "sim.cameras").id for k, s in self.specs.items()
        }
        self._encoder = encoder_of(world.layout)
        self.renders = self._encoder is None
        """Whether images are drawn. Set it, to test an encoder and not only a policy."""
        self._renderers: dict[tuple[int, int], Renderer] = {}
        self._grain: dict[tuple[int, ...], Frame] = {}
        self.frames: dict[str, Frame] = {}
        """The newest that were rendered."""

    def reset(self, rng: np.random.Generator) -> None:
        self._rng = np.random.default_rng(rng.integers(2**63))
        self._past: deque[tuple[float, Floats]] = deque()
        self._due = dict.fromkeys(self.channels, 0.0)
        self._tracks: dict[str, Track] = {}
        self._projectors: dict[str, Projector] = {}

    @cached_property
    def placements(self) -> dict[str, Placement]:
        assert self._encoder
        robot = self._world.layout.robot
        name = self._encoder.checksum, self._world.spec.model_dump_json()
        if name not in _PLACED:
            own = type(self._world)(Layout(with_encoder(robot, None)))
            _PLACED[name] = place(Stage(own, self._encoder), self._ids)
        return _PLACED[name]

    @property
    def notes(self) -> list[str]:
        """Where the demos put each camera, and what its keypoints were tied to."""
        assert self._encoder
        return [
            f"{key}: {describe(each, self._model, len(self._encoder.views[key].detectors))}"
            for key, each in self.placements.items()
        ]

    def pose(self, state: Floats) -> None:
        if self._encoder:
            put_things(self._model, self._world.data, self.placements, self._encoder, state)

    def render_if_alike(self) -> str:
        """For an evaluation: render if the encoder can read the model's pictures. Says which."""
        self.renders = self._look_as_in_demos()
        if self.renders:
            return "The cameras are simulated: each frame is rendered, and then encoded."
        return (
            "The cameras are simulated, and the model does not look as the demos do: "
            "keypoints are projected from it, so this does not test the encoder."
        )

    def _look_as_in_demos(self) -> bool:
        assert self._encoder
        world = type(self._world)(Layout(with_encoder(self._world.layout.robot, None)))
        stage = Stage(world, self._encoder)
        assert world.cameras
        for key, view in self._encoder.views.items():
            data, wanted = stage.pose(0), view.record.keypoints[0, :, 2] > 0
            try:
                frame = view.frame(world.cameras.render(key, data))
                is_alike = view.scene.match(frame) >= MOVED
            except OtilError:
                return False
            if not (is_alike and view.locate(frame)[wanted, 2].all()):
                return False
        return True

    def sense(self, now: float) -> list[tuple[Channel, Any]]:
        """A message from each camera whose next frame is due."""
        world, time = self._world, self._world.time
        if self._past and time < self._past[-1][0]:  # The world went back to a snapshot.
            self.reset(self._rng)
        self._past.append((time, world.data.qpos.copy()))
        while self._past[0][0] < time - MEMORY:
            self._past.popleft()
        messages = []
        for key, channel in self.channels.items():
            if time >= self._due[key] - 1e-6:
                period = 1 / self.specs[key].rate
                self._due[key] = max(self._due[key] + period, time + period / 2)
                messages.append((channel, self._message(key, now)))
        return messages

    def _message(self, key: str, now: float) -> Any:
        encoder, message = self._encoder, None
        if self.renders:
            delay, message = self.specs[key].delay, self.channels[key].signal.kind.blank()
            self.frames[key] = self.render(key, self._before(delay))
            fill(message, self.frames[key])
            message.header.frame_id = self.specs[key].name
            set_time(message.header.stamp, max(now - delay, 0))
        if encoder is None:
            return message
        view = encoder.views[key]
        if key not in self._tracks:
            self._tracks[key] = Track(view)
        if self.renders:
            return Keypoints(self._tracks[key].add(view.locate(view.frame(message))))
        if key not in self._projectors:
            self._projectors[key] = Projector(self.placements[key], encoder, key, self._rng)
        projector, share = (
            self._projectors[key],
            self._world.time / self._world.layout.robot.horizon,
        )
        located = projector.locate(self._model, self._before(projector.delay), share)
        return Keypoints(self._tracks[key].add(located))

    def _before(self, seconds: float) -> mujoco.MjData:
        data, then, past = self._world.data, self._then, self._past
        if seconds < 1e-3:
            return data
        moment, at = past[-1][0] - seconds, len(past) - 1
        while at and past[at][0] > moment:
            at -= 1
        (start, first), (end, last) = past[at], past[min(at + 1, len(past) - 1)]
        then.qpos[:] = first + (last - first) * (max(moment - start, 0) / max(end - start, 1e-9))
        then.mocap_pos[:], then.mocap_quat[:] = data.mocap_pos, data.mocap_quat
        mujoco.mj_kinematics(self._model, then)
        return then

    def render(self, key: str, data: mujoco.MjData) -> Frame:
        """With a little grain, as a real sensor has, so that no two frames are the same."""
        if (size := self.specs[key].size) not in self._renderers:
            self._renderers[size] = Renderer(self._model, *size)
        mujoco.mj_comPos(self._model, data)
        mujoco.mj_camlight(self._model, data)
        frame = self._renderers[size].render(data, self._ids[key])
        if frame.shape not in self._grain:
            self._grain[frame.shape] = np.random.default_rng(0).integers(
                0, 3, 2 * frame.size, np.uint8
            )
        grain = self._grain[frame.shape][self._rng.integers(frame.size) :][: frame.size]
        return np.asarray(cv2.add(frame, grain.reshape(frame.shape)))
