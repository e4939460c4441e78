"""A MuJoCo model that speaks in a robot file's messages."""

from collections import deque
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.file import PRESETS
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import set_time
from otil_ros.sim.ports import lookup, make_drive, make_sensor
from otil_ros.sim.variation import Variation


class World:
    """The physics behind both the Gymnasium environment and the simulated robot's node."""

    def __init__(self, layout: Layout) -> None:
        robot = layout.robot
        if robot.sim is None:
            raise OtilError(f"the robot file of {robot.name} has no `sim` section, so no simulator")
        self.layout = layout
        self.spec = robot.sim
        path = Path(self.spec.model)
        path = path if path.suffix else PRESETS / f"{path}.xml"
        try:
            self.model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            raise OtilError(f"sim.model {path}: {' '.join(str(error).split())}") from error
        self.data = mujoco.MjData(self.model)
        self._variation = Variation(self.model, self.spec.randomise)
        self._sensors = {
            channel.signal.spec.key: (channel, make_sensor(self.model, layout, channel))
            for channel in layout.state
        }
        self._drives = {
            channel.signal.spec.key: make_drive(self.model, self.spec, channel)
            for channel in layout.action
        }
        self._timeouts = {spec.key: spec.timeout for spec in robot.action if spec.timeout}
        self.time = 0.0
        """Seconds simulated, over all episodes."""
        self.reset(np.random.default_rng(0))

    def reset(self, rng: np.random.Generator) -> None:
        """Go to the model's first keyframe, or its zero pose, and draw a start and a robot."""
        model, data = self.model, self.data
        self._variation.draw(rng, data)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        else:
            mujoco.mj_resetData(model, data)
        for name, limits in self.spec.start.items():
            self.place(name, rng.uniform(*limits))
        for drive in self._drives.values():
            drive.rest(data)
        self._commanded: dict[str, float] = {}
        self._delayed: deque[tuple[float, Indices, Floats]] = deque()
        mujoco.mj_forward(model, data)

    def place(self, name: str, value: float) -> None:
        """Set a joint, or `body.x`, `.y`, `.z` or `.yaw` of a free body."""
        body, _, part = name.rpartition(".")
        if part not in ("x", "y", "z", "yaw") or not body:
            self.data.qpos[lookup(self.model.joint, name, "sim.start").qposadr[0]] = value
            return
        joint = lookup(self.model.body, body, "sim.start").jntadr[0]
        if joint < 0 or self.model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
            raise OtilError(f"sim.start: the body {body} has no free joint")
        at = self.model.jnt_qposadr[joint]
        if part == "yaw":
            self.data.qpos[at + 3 : at + 7] = np.cos(value / 2), 0, 0, np.sin(value / 2)
        else:
            self.data.qpos[at + "xyz".index(part)] = value

    def command(self, channel: Channel, message: Any) -> None:
        """Obey a command. Like a real controller, it is kept until the next, or its `timeout`."""
        key = channel.signal.spec.key
        due = self.time + self._variation.delay
        self._delayed.append((due, *self._drives[key].controls(message)))
        self._commanded[key] = self.time

    def advance(self, seconds: float) -> None:
        for key, timeout in self._timeouts.items():
            if self.time - self._commanded.get(key, np.inf) > timeout:
                self._drives[key].expire(self.data)
        end = self.time + seconds
        while self._delayed and self._delayed[0][0] < end:
            due, actuators, controls = self._delayed.popleft()
            self._simulate(due - self.time)
            self.data.ctrl[actuators] = controls
        self._simulate(end - self.time)

    def _simulate(self, seconds: float) -> None:
        """Run the physics, with the model's time step shortened to divide `seconds`."""
        if seconds < 1e-6:
            return
        usual = self.model.opt.timestep
        count = max(int(np.ceil(seconds / usual - 1e-6)), 1)
        self.model.opt.timestep = seconds / count
        mujoco.mj_step(self.model, self.data, count)
        self.model.opt.timestep = usual
        self.time += seconds

    def sense(self, now: float) -> list[tuple[Channel, Any]]:
        """One message for each state topic."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_comVel(self.model, self.data)
        messages = [
            (channel, read(self.data, self._variation)) for channel, read in self._sensors.values()
        ]
        for _, message in messages:
            set_time(message.header.stamp, now)
        return messages
