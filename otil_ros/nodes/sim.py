"""A simulated robot with ordinary topics."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from otil_ros.errors import OtilError
from otil_ros.robot.clock import FASTEST
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.shorthand import TF
from otil_ros.robot.spec import StateSpec
from otil_ros.ros.base import OtilNode, run
from otil_ros.ros.domain import current_domain, export_line, is_isolated, isolate
from otil_ros.ros.simulated import GripperServer, tf_publisher
from otil_ros.sim.success import Success, success_of
from otil_ros.sim.viewer import Viewer
from otil_ros.sim.world import World

_CLOCK = "rosgraph_msgs/msg/Clock"
STATE_RATE = 50.0  # Hz; or the robot's `rate`, if that is higher.
FRAME_RATE = 30.0  # Hz, of the viewer.
DISCOVERY = 1.0  # Seconds spent looking for another robot on our topics, before we publish.


class SimNode(OtilNode):
    parameters: ClassVar = {
        "publish_clock": False,
        "speed": 1.0,
        "seed": 0,
        "viewer": False,
        "real_interfaces": False,
    }

    def __init__(self) -> None:
        super().__init__("sim_node")
        layout = Layout(self.robot)
        self._world = World(layout)
        self._rng = np.random.default_rng(abs(self.setting("seed", int)))
        self._world.reset(self._rng)
        success, world = success_of(self.robot), self._world
        self._success = Success(success, world.model, world.data) if success else None
        speed, owns_clock = self.setting("speed", float), self.setting("publish_clock", bool)
        if not 0 < speed <= FASTEST / 2 or (speed != 1 and not owns_clock):
            raise OtilError(f"`speed` must be 1; or with simulated time, up to {FASTEST / 2:g}")
        self._topics = ["/clock"] * owns_clock
        self._clock_out = self.publisher(_CLOCK, "/clock", 1) if owns_clock else None
        self._clock_message, self._now = message_type(_CLOCK).blank(), time.time()
        is_real = self.setting("real_interfaces", bool)
        channels = {c.signal.spec.key: c for c in layout.state}  # Entries may share a topic.
        self._states = {key: self._output(channel, is_real) for key, channel in channels.items()}
        self._grippers = []
        for spec, channel in zip(self.robot.action, layout.action, strict=True):
            if spec.server and is_real:
                self._grippers.append(GripperServer(self, world, channel))
            else:
                self.listen(spec.type, spec.topic, partial(self._obey, channel), 10)
        time.sleep(DISCOVERY)
        self._refuse_company()
        self._period = 1 / max(STATE_RATE, self.robot.rate)
        self._viewer = Viewer(world.model, world.data) if self.setting("viewer", bool) else None
        if self._viewer:
            self.every(1 / FRAME_RATE, self._show)
        self._now, self._advanced = time.time(), time.monotonic()
        self.every(self._period / speed, self._advance)
        self.every(0.25, self._refuse_company)
        self.serve("sim/reset", self._reset)
        self.serve("sim/check", self._check)
        self.get_logger().info(
            f"simulating {self.robot.name} on localhost, ROS_DOMAIN_ID={current_domain()}"
        )
        self.get_logger().info(f"to reach it from another terminal: {export_line()}")

    def _output(self, channel: Channel, is_real: bool) -> Callable[[Any], None]:
        spec = channel.signal.spec
        if is_real and isinstance(spec, StateSpec) and spec.source and spec.source.type == TF:
            return tf_publisher(self, spec)
        self._topics.append(spec.topic)
        publisher = self.publisher(spec.type, spec.topic, 10)
        return lambda message: publisher.publish(channel.signal.kind.encode(message))

    def _show(self) -> None:
        assert self._viewer
        self._viewer.sync()

    def close(self) -> None:
        if self._viewer:
            self._viewer.close()

    def _refuse_company(self) -> None:
        for topic in map(self.resolve_topic_name, self._topics):
            if self.count_publishers(topic) > 1:
                raise OtilError(
                    f"another node publishes {topic} in ROS domain {current_domain()}, "
                    "and a simulated robot never shares its topics"
                )

    def _obey(self, channel: Channel, data: bytes) -> None:
        now = self._now if self._clock_out else time.time()
        self._world.command(channel, channel.signal.kind.decode(data), clock=now)

    def _advance(self) -> None:
        world = self._world
        if self._clock_out:
            world.advance(self._period)
            self._now = now = self._now + self._period
            set_time(self._clock_message.clock, now)
            self._clock_out.publish(message_type(_CLOCK).encode(self._clock_message))
        else:  # Keep up with real time, even after a late timer.
            before, self._advanced = self._advanced, time.monotonic()
            world.advance(min(self._advanced - before, 5 * self._period))
            now = time.time()
        for channel, message in world.sense(now):
            self._states[channel.signal.spec.key](message)
        for gripper in self._grippers:
            gripper.watch()
        if self._success:
            self._success.watch()

    def _reset(self) -> str:
        self._world.reset(self._rng)
        if self._success:
            self._success.reset()
        return "at a new start"

    def _check(self) -> str:
        if not self._success:
            raise OtilError("the robot file has no `success`")
        if unmet := self._success.unmet():
            raise OtilError(f"the task is not done; these do not hold: {'; '.join(unmet)}")
        return "the task is done"


def main() -> None:
    if not is_isolated():
        isolate()
    run(SimNode)


if __name__ == "__main__":
    main()
