"""Gives a `Drive` its clocks, its topics and its watchdog."""

import time
from collections import Counter
from collections.abc import Callable, Hashable

from rclpy.duration import Duration

from otil_ros.control.drive import Decide, Drive
from otil_ros.control.stops import STOP_SECONDS, STOPS
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel
from otil_ros.ros.base import OtilNode
from otil_ros.ros.gripper import grippers
from otil_ros.ros.listener import Listener
from otil_ros.ros.sources import Sources, controllers
from otil_ros.ros.watchdog import Watchdog


class Commander(Drive):
    """`topics` replace the robot file's command topics. If `simulated`, no real robot will do."""

    def __init__(
        self,
        node: OtilNode,
        listener: Listener,
        decide: Decide,
        on_fault: Callable[[str], object],
        topics: list[str] | None = None,
        simulated: bool = False,
    ) -> None:
        super().__init__(listener.sampler, decide, on_fault, direct=not topics)
        self._node, self._listener, specs = node, listener, node.robot.action
        self._graph = Sources(node, simulated)
        self._grippers = [] if topics else grippers(node, listener.sampler.layout)
        names = dict(zip((s.topic for s in specs), topics or (s.topic for s in specs), strict=True))
        entries = Counter(spec.topic for spec in specs)
        self._publishers = {
            topic: node.publisher(spec.type, names[topic], entries[topic])
            for topic, spec in {spec.topic: spec for spec in specs}.items()
        }
        self._each = [self._publishers[spec.topic] for spec in specs]
        whole = [(each.topic_name, spec.type) for each, spec in zip(self._each, specs, strict=True)]
        self._obeyed = [
            name for (name, _), s in zip(whole, specs, strict=True) if not (s.server or topics)
        ]
        self._watchdog = Watchdog(whole, node.get_namespace())
        self._watchdog.wait_until_ready(self._subscribers)
        self._timer = node.ticker(self.period, self.beat)
        self._timer.cancel()
        node.every(STOP_SECONDS, self.pulse)
        listener.observers.append(self.hear)

    def now(self) -> float:
        return self._listener.now()

    def steady(self) -> float:
        return time.monotonic()

    def sources(self) -> Hashable:
        return self._graph.identities()

    @property
    def is_simulated(self) -> bool:
        return self._graph.simulated

    def _subscribers(self) -> list[int]:
        return [publisher.get_subscription_count() for publisher in self._each]

    def require_ready(self) -> None:
        self._listener.require_state()
        if problem := self._graph.problem():
            raise OtilError(problem)
        for topic in self._obeyed:
            if not controllers(self._node, topic):
                raise OtilError(f"nothing obeys {topic}: start its controller")
        self._watchdog.require(self._subscribers())
        for gripper in self._grippers:
            gripper.require_ready()
        super().require_ready()

    def _problem(self) -> str | None:
        listener = self._listener
        faults = (gripper.fault() for gripper in self._grippers if self.driving)
        problem = self._watchdog.problem() or listener.problem() or listener.lateness()
        return problem or next(filter(None, faults), None)

    def _publish(self, channel: Channel, data: bytes) -> None:
        self._publishers[channel.topic].publish(data)

    def _hold(self, stops: list[bytes]) -> None:
        self._watchdog.hold(stops)

    def _stall(self) -> str | None:
        return self._watchdog.stall()

    def _restart_beats(self) -> None:
        self._timer.reset()

    def _on_start(self) -> None:
        for gripper in self._grippers:
            gripper.begin(self.guard.last)

    def _on_sent(self) -> None:
        for gripper in self._grippers:
            gripper.send(self.guard.last)

    def pulse(self) -> None:
        super().pulse()
        self._watchdog.listen()
        if self.driving:
            self._watchdog.feed()
        else:
            self._graph.identities()  # So that a simulator is known, however briefly it runs.

    def stop(self) -> None:
        if self.driving and self._watchdog.may_have_stopped:
            for channel, data in self._held * STOPS:
                self._expect(channel, data)
        super().stop()
        self._timer.cancel()

    def close(self) -> None:
        """Stop, and see the stop delivered before the process ends."""
        self.stop()
        while not self.silent:
            time.sleep(STOP_SECONDS)
            self.pulse()
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))
        self._watchdog.close()
