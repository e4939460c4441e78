"""A simulated robot with ordinary topics."""

import time
from functools import partial
from typing import ClassVar

import numpy as np

from otil_ros.errors import OtilError
from otil_ros.robot.clock import FASTEST
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import message_type, set_time
from otil_ros.ros.base import OtilNode, run
from otil_ros.ros.domain import current_domain, is_isolated, isolate
from otil_ros.sim.success import Success
from otil_ros.sim.world import World

_CLOCK = "rosgraph_msgs/msg/Clock"
STATE_RATE = 50.0  # Hz; or the robot's `rate`, if that is higher.
DISCOVERY = 1.0  # Seconds spent looking for another robot on our topics, before we publish.


class SimNode(OtilNode):
    parameters: ClassVar = {"publish_clock": False, "speed": 1.0, "seed": 0}

    def __init__(self) -> None:
        super().__init__("sim_node")
        layout = Layout(self.robot)
        self._world = World(layout)
        self._rng = np.random.default_rng(abs(self.setting("seed", int)))
        self._world.reset(self._rng)
        success, world = self.robot.success, self._world
        self._success = Success(success, world.model, world.data) if success else None
        speed, owns_clock = self.setting("speed", float), self.setting("publish_clock", bool)
        if not 0 < speed <= FASTEST / 2 or (speed != 1 and not owns_clock):
            raise OtilError(f"`speed` must be 1; or with simulated time, up to {FASTEST / 2:g}")
        specs = {spec.key: spec for spec in self.robot.state}  # Entries may share a topic.
        self._topics = [spec.topic for spec in specs.values()] + ["/clock"] * owns_clock
        self._states = {key: self.publisher(s.type, s.topic, 10) for key, s in specs.items()}
        self._clock_out = self.publisher(_CLOCK, "/clock", 1) if owns_clock else None
        self._clock_message = message_type(_CLOCK).blank()
        for channel in layout.action:
            self.listen(channel.signal.spec.type, channel.topic, partial(self._obey, channel), 10)
        time.sleep(DISCOVERY)
        self._refuse_company()
        self._period = 1 / max(STATE_RATE, self.robot.rate)
        self._now, self._advanced = time.time(), time.monotonic()
        self.every(self._period / speed, self._advance)
        self.every(0.25, self._refuse_company)
        self.serve("sim/reset", self._reset)
        self.serve("sim/check", self._check)
        self.get_logger().info(
            f"simulating {self.robot.name} on localhost, ROS_DOMAIN_ID={current_domain()}"
        )

    def _refuse_company(self) -> None:
        for topic in map(self.resolve_topic_name, self._topics):
            if self.count_publishers(topic) > 1:
                raise OtilError(
                    f"another node publishes {topic} in ROS domain {current_domain()}, "
                    "and a simulated robot never shares its topics"
                )

    def _obey(self, channel: Channel, data: bytes) -> None:
        self._world.command(channel, channel.signal.kind.decode(data))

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
            self._states[channel.signal.spec.key].publish(channel.signal.kind.encode(message))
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
