"""Gives the poses of `frame` entries from live TF or joints, as if topics carried them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from otil_ros.errors import OtilError
from otil_ros.robot.frames import Tracker, trackers
from otil_ros.robot.messages import message_type
from otil_ros.robot.spec import Robot, StateSpec
from otil_ros.ros.base import OtilNode
from otil_ros.ros.subscriptions import Subscription, publishers

DEPTH = 100  # TF has many publishers, and each may have latched a message.


class Frames:
    """Calls `on_pose` with an entry's key and the bytes of a PoseStamped.

    An entry whose own topic has a publisher is left to that: a simulator, or a bag of ours. So
    the sources are subscribed to only once they are needed, as is their message package.
    """

    def __init__(self, node: OtilNode, robot: Robot, on_pose: Callable[[str, bytes], None]) -> None:
        self._node, self._robot, self._on_pose = node, robot, on_pose
        self._specs = {spec.key: spec for spec in robot.state if spec.source}
        self._trackers: dict[str, Tracker] = {}
        self._subscriptions: list[Subscription] = []
        self._published: set[str] = set()
        self._failure = ""

    def refresh(self) -> None:
        """Follow the graph."""
        node = self._node
        self._published = {key for key, spec in self._specs.items() if publishers(node, spec.topic)}
        for subscription in self._subscriptions:
            subscription.refresh()
        awaited = [s for key, s in self._specs.items() if key not in self._published]
        if not (self._trackers or self._failure) and any(map(self._sources, awaited)):
            self._subscribe()

    def _subscribe(self) -> None:
        try:
            for tracker in trackers(self._robot):
                for topic, latched in tracker.topics.items():
                    hear = partial(self._hear, tracker, topic)
                    self._subscriptions.append(
                        Subscription(self._node, topic, tracker.type, hear, DEPTH, latched)
                    )
                self._trackers |= {spec.key: tracker for spec in tracker.specs}
        except OtilError as error:
            self._failure = str(error)

    def _hear(self, tracker: Tracker, topic: str, data: bytes) -> None:
        message = message_type(tracker.type).decode(data)
        for key, make in tracker.hear(topic, message, self._node.now()):
            if key not in self._published:
                try:
                    self._on_pose(key, make())
                except OtilError as error:  # The other frames of the message are still good.
                    self._node.warn_once(f"{self._specs[key].frame} has no pose: {error}")

    def _sources(self, spec: StateSpec) -> list[Any]:
        assert spec.source
        topic = spec.source.topic
        return publishers(self._node, topic) or publishers(self._node, f"{topic}_static")

    def is_derived(self, key: str) -> bool:
        return key in self._specs and key not in self._published

    def sources(self, key: str) -> list[Any]:
        """The publishers that a derived entry's pose comes from."""
        return self._sources(self._specs[key]) if self.is_derived(key) else []

    def cause(self, key: str) -> str | None:
        """Why a derived entry has no pose."""
        spec = self._specs[key]
        assert spec.source
        if tracker := self._trackers.get(key):
            return tracker.problem(spec, self._node.now())
        return self._failure or f"nothing publishes {spec.source.topic}"
