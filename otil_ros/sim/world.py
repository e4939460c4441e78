"""A MuJoCo model that speaks in a robot file's messages."""

import copy
import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import set_time
from otil_ros.sim.actuators import Actuators
from otil_ros.sim.controllers import make_drive
from otil_ros.sim.drives import Drive
from otil_ros.sim.linkages import Linkages
from otil_ros.sim.parts import FREE, Joints, lookup
from otil_ros.sim.posing import Poser
from otil_ros.sim.scene import add_scene
from otil_ros.sim.sensors import make_sensor
from otil_ros.sim.variation import Dynamics, Fit, Variation
from otil_ros.vision.binding import cameras

if TYPE_CHECKING:
    from otil_ros.sim.cameras import Cameras

_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


@dataclass(frozen=True)
class Snapshot:
    """All that decides what a world does next."""

    time: float
    physics: Floats
    dynamics: Dynamics
    noise: Any
    controllers: list[dict[str, Any]]


class World:
    """The physics behind both the Gymnasium environment and the simulated robot's node.

    With a `fit`, each episode's robot is drawn around the fitted one.
    """

    def __init__(self, layout: Layout, fit: Fit | None = None) -> None:
        robot = layout.robot
        if robot.sim is None:
            raise OtilError(f"the robot file of {robot.name} has no `sim` section, so no simulator")
        self.layout, self.spec = layout, robot.sim
        try:
            source = mujoco.MjSpec.from_file(os.fsencode(self.spec.path))
            if self.spec.scene:
                add_scene(source, self.spec.scene)
            self._connect(source.compile())
            if self.actuators.unsuited:
                self.actuators.adapt(source)
                self._connect(source.compile())
        except ValueError as error:
            raise OtilError(
                f"sim.model {self.spec.model}: {' '.join(str(error).split())}"
            ) from error
        self.data = mujoco.MjData(self.model)
        self._linkages = Linkages(self.model)
        topics = [drive.spec.key for drive in self.drives]
        self.variation = Variation(self.model, self.spec.randomise, self.actuators, topics, fit)
        self.sensors = {
            channel.signal.spec.key: (channel, make_sensor(self.model, layout, channel))
            for channel in layout.state
            if channel.signal.spec.key not in cameras(layout)
        }
        self.cameras: Cameras | None = None
        if cameras(layout):
            import otil_ros.sim.cameras  # It loads OpenCV and SciPy.

            self.cameras = otil_ros.sim.cameras.Cameras(self)
        self._numbers = {id(channel): at for at, channel in enumerate(layout.action)}
        self.time = 0.0
        """Seconds since the reset."""
        self.reset(np.random.default_rng(0))

    def _connect(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.drives = [make_drive(model, self.layout, channel) for channel in self.layout.action]
        modes = {name: drive.mode for drive in self.drives for name in drive.joints.names}
        if len(modes) < sum(len(drive.joints.names) for drive in self.drives):
            raise OtilError("the simulator takes one command for a joint, and `action` has two")
        self.actuators = Actuators(model, self.spec, modes)

    @cached_property
    def poser(self) -> Poser:
        return Poser(self.model, self.layout)

    def reset(self, rng: np.random.Generator, dynamics: Dynamics | None = None) -> None:
        """Go to the model's first keyframe, or its zero pose, and draw a start and a robot."""
        model, data = self.model, self.data
        drawn = self.variation.draw(rng)
        self.variation.apply(dynamics or drawn, data)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        else:
            mujoco.mj_resetData(model, data)
        with self._linkages.following(data):
            for name, limits in self.spec.start.items():
                self.place(name, rng.uniform(*limits))
        self.time = 0.0
        if self.cameras:
            self.cameras.reset(rng)
        self.rest()

    def place(self, name: str, value: float) -> None:
        """Set a joint, or `body.x`, `.y`, `.z` or `.yaw` of a free or a mocap body."""
        model, data = self.model, self.data
        body, _, part = name.rpartition(".")
        if part not in ("x", "y", "z", "yaw") or not body:
            Joints(model, self.spec, [name], "sim.start").place(data, value)
            return
        found = lookup(model.body, body, "sim.start")
        joint, mocap = found.jntadr[0], found.mocapid[0]
        if mocap >= 0:
            position, quaternion = data.mocap_pos[mocap], data.mocap_quat[mocap]
        elif joint >= 0 and model.jnt_type[joint] == FREE:
            at = model.jnt_qposadr[joint]
            position, quaternion = data.qpos[at : at + 3], data.qpos[at + 3 : at + 7]
        else:
            raise OtilError(f"sim.start: the body {body} has no free joint")
        if part == "yaw":
            quaternion[:] = math.cos(value / 2), 0, 0, math.sin(value / 2)
        else:
            position["xyz".index(part)] = value

    def rest(self) -> None:
        """Drop all commands: the controllers hold the robot where it is."""
        model, data = self.model, self.data
        mujoco.mj_fwdPosition(model, data)
        self.actuators.rest(data)
        for drive in self.drives:
            drive.rest(data)
        data.ctrl[:] = self._controls(1, model.opt.timestep)[0]
        self.actuators.activate(data)
        mujoco.mj_forward(model, data)

    def pose(self, state: Floats) -> None:
        """Stand at rest where a state has it. What the state does not tell stays as it is."""
        state = np.asarray(state, np.float64)
        if state.shape != (len(self.layout.state_names),) or not np.isfinite(state).all():
            raise OtilError(f"a state is {len(self.layout.state_names)} finite numbers")
        with self._linkages.following(self.data):
            self.poser.pose(self.data, self.layout.readings_of(state))
        if self.cameras:
            self.cameras.pose(state)
        self.data.qvel[:] = 0
        self.rest()

    def settle(self, commands: list[tuple[Channel, Any]]) -> None:
        """After `pose`: put commands in force, and let a grasped object take its seat."""
        model, data = self.model, self.data
        for channel, message in commands:
            self.drives[self._numbers[id(channel)]].assume(data, message, self.time)
        data.ctrl[:] = self._controls(1, model.opt.timestep)[0]
        self.actuators.activate(data)
        self.poser.settle(data)
        mujoco.mj_forward(model, data)

    def command(
        self, channel: Channel, message: Any, at: float | None = None, clock: float | None = None
    ) -> None:
        """Obey a command that is sent now, or `at` a time that `advance` has yet to reach.

        `clock` is when it is sent by the clock of its stamp, if that is not `time`.
        """
        number, sent = self._numbers[id(channel)], self.time if at is None else at
        due = sent + self.variation.dynamics.delays.item(number)
        self.drives[number].hear(message, due, sent if clock is None else clock)

    def advance(self, seconds: float) -> None:
        """Run the physics, with the model's time step shortened to divide `seconds`."""
        if seconds < 1e-6:
            return
        model, data, option = self.model, self.data, self.model.opt
        usual, control = option.timestep, data.ctrl
        left = max(math.ceil(seconds / usual - 1e-6), 1)
        option.timestep = step = seconds / left
        while left:
            blind = min([seconds, *(drive.blind_for(self.time) for drive in self.drives)])
            count = min(max(int(blind / step + 1e-6), 1), left)
            for control[:] in self._controls(count, step):
                mujoco.mj_step(model, data)
            self.time += count * step
            left -= count
        option.timestep = usual

    def _controls(self, count: int, step: float) -> Floats:
        ends = np.arange(1.0, count + 1) * step + self.time
        parts = [drive.setpoints(self.data, ends, step) for drive in self.drives]
        setpoints = parts[0] if len(parts) == 1 else np.hstack([np.empty((count, 0)), *parts])
        return self.actuators.controls(self.data, setpoints, step)

    def sense(self, now: float) -> list[tuple[Channel, Any]]:
        """One message for each state topic."""
        model, data = self.model, self.data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        messages = [(c, read(data, self.variation)) for c, read in self.sensors.values()]
        for _, message in messages:
            set_time(message.header.stamp, now)
        return messages + self.cameras.sense(now) if self.cameras else messages

    @property
    def _controllers(self) -> list[Actuators | Drive]:
        return [self.actuators, *self.drives]

    def snapshot(self) -> Snapshot:
        physics = np.empty(mujoco.mj_stateSize(self.model, _STATE))
        mujoco.mj_getState(self.model, self.data, physics, _STATE)
        controllers = [
            {name: copy.copy(getattr(each, name)) for name in each.state}
            for each in self._controllers
        ]
        variation = self.variation
        noise = variation.rng.bit_generator.state
        return Snapshot(self.time, physics, variation.dynamics, noise, controllers)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of any episode: the same commands then give the same messages."""
        model, data = self.model, self.data
        self.variation.apply(snapshot.dynamics, data)
        self.variation.rng.bit_generator.state = snapshot.noise
        for each, saved in zip(self._controllers, snapshot.controllers, strict=True):
            vars(each).update({name: copy.copy(value) for name, value in saved.items()})
        mujoco.mj_setState(model, data, snapshot.physics, _STATE)
        mujoco.mj_forward(model, data)
        self.time = snapshot.time
