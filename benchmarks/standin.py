"""A simulated robot behind its real drivers' interfaces, with a scripted operator beside it.

Unlike sim_node it offers none of this package's own topics. Frames come through /tf and
/tf_static, by way of a third frame. The gripper is an action. The lidar spins at 5 Hz, on a
best-effort topic, with a varying number of beams and NaN for no return.
"""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from scipy.spatial.transform import Rotation

from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.spec import SCAN
from otil_ros.ros.base import OtilNode, run
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import Attempt

sys.path.append(str(Path(__file__).parent.parent / "test"))
from interfaces import GripperServer
from robots import TF, parts, transforms

CLOCK = "rosgraph_msgs/msg/Clock"
SPIN, GRIP, REST = 0.2, 0.8, 0.4  # Seconds: a scan; a gripper's goal; the operator's last wait.
CAMERA = np.array([1.0, 0.2, 0.7]), Rotation.from_euler("xyz", [-2.2, 0.1, 1.4])


class StandIn(OtilNode):
    parameters: ClassVar = {"speed": 1.0, "seed": 0}

    def __init__(self) -> None:
        super().__init__("driver")
        self._env = env = SimEnv(layout := Layout(self.robot))
        self._seed, self._rng = self.setting("seed", int), np.random.default_rng(0)
        self._period = 1 / (self.robot.rate * env.guard.substeps)
        self._now, self._ticks, self._gripping = time.time(), 0, 0.0
        self._gripper: GripperServer | None = None
        self._out = {CLOCK: self.publisher(CLOCK, "/clock", 1)}
        for spec in self.robot.state:
            if not spec.frame:
                qos = qos_profile_sensor_data if spec.type == SCAN else 10
                self._out[spec.key] = self.publisher(spec.type, spec.topic, qos)
            elif TF not in self._out:
                self._out[TF] = self.publisher(TF, "/tf", 100)
                latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
                mount = transforms(0, (spec.reference, "camera", *CAMERA))
                self.publisher(TF, "/tf_static", latched).publish(message_type(TF).encode(mount))
        for spec, channel in zip(self.robot.action, layout.action, strict=True):
            if spec.server:
                grip = partial(self._grip, channel)
                self._gripper = GripperServer(self, spec.server.name, spec.server.type, grip)
            else:
                self._out[spec.key] = self.publisher(spec.type, spec.topic, 1)
                self.listen(spec.type, spec.topic, partial(self._obey, channel), 10)
        self._reset()
        self.every(self._period / self.setting("speed", float), self._advance)
        self.serve("sim/reset", self._reset)
        self.serve("sim/check", self._check)
        self.serve("operator/start", self._start)
        self.serve("operator/done", self._done)

    def _obey(self, channel: Channel, data: bytes) -> None:
        self._env.world.command(channel, channel.signal.kind.decode(data), clock=self._now)

    def _grip(self, channel: Channel, position: float) -> None:
        channel.signal.write(message := channel.signal.kind.blank(), np.array([position]), 0)
        self._env.world.command(channel, message)
        self._gripping = self._now + GRIP

    def _advance(self) -> None:
        env = self._env
        if self._attempt:
            self._operate(self._attempt)
        env.world.advance(self._period)
        self._now, self._ticks = self._now + self._period, self._ticks + 1
        set_time((clock := message_type(CLOCK).blank()).clock, self._now)
        self._out[CLOCK].publish(message_type(CLOCK).encode(clock))
        for channel, message in env.world.sense(self._now):
            self._publish(channel, message)
        assert env.success
        env.success.watch()
        if self._gripper and self._now > self._gripping:
            self._gripper.finish()

    def _publish(self, channel: Channel, message: Any) -> None:
        spec: Any = channel.signal.spec
        if spec.frame:
            (place, turn), back = parts(message), CAMERA[1].inv()
            link = "camera", spec.frame, back.apply(place - CAMERA[0]), back * turn
            self._out[TF].publish(message_type(TF).encode(transforms(self._now, link)))
        elif spec.type != SCAN:
            self._out[spec.key].publish(channel.signal.kind.encode(message))
        elif self._ticks % round(SPIN / self._period) == 0:
            scan, count = channel.signal.kind.blank(), self._rng.integers(215, 235)
            vars(scan).update(vars(message), angle_increment=2 * np.pi / count)
            beams = np.round(np.arange(count) * scan.angle_increment / message.angle_increment)
            ranges = message.ranges[beams.astype(int) % len(message.ranges)]
            scan.ranges = np.where(np.isfinite(ranges), ranges, np.nan).astype(np.float32)
            self._out[spec.key].publish(channel.signal.kind.encode(scan))

    def _operate(self, attempt: Attempt) -> None:
        """Twists go out on their topic. Goals go straight to the gripper, where no bag has them."""
        env, substep = self._env, self._operated % self._env.guard.substeps
        if not substep:
            env.guard.aim(attempt.act(), env.sampler.readings)
        for channel, message in env.guard.send(substep, self._now):
            if out := self._out.get(channel.signal.spec.key):
                out.publish(channel.signal.kind.encode(message))
            else:
                env.world.command(channel, message)
        self._operated += 1
        self._rested += self._period * attempt.operator.done
        if self._rested > REST or self._operated * self._period > self.robot.horizon - REST:
            self._attempt = None

    def _reset(self) -> str:
        self._seed += 1
        self._attempt: Attempt | None = None
        self._env.reset(seed=self._seed)
        return "at a new start"

    def _start(self) -> str:
        self._attempt, self._operated, self._rested = Attempt(self._env, self._seed), 0, 0.0
        return "operating"

    def _done(self) -> str:
        if self._attempt:
            raise OtilError("still operating")
        return "done"

    def _check(self) -> str:
        assert self._env.success
        if unmet := self._env.success.unmet():
            raise OtilError("; ".join(unmet))
        return "the task is done"


if __name__ == "__main__":
    run(StandIn)
