"""The way between a bridge and the learner: policies go one way, and whole episodes the other."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from rclpy.duration import Duration
from rclpy.exceptions import InvalidHandle
from rclpy.qos import DurabilityPolicy, QoSProfile

from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.policy.policy import Policy
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.ros.base import OtilNode
from otil_ros.ros.interfaces import ros_class
from otil_ros.ros.subscriptions import publishers

_TYPE, POLICY_TOPIC, EPISODE_TOPIC = "std_msgs/msg/UInt8MultiArray", "otil/policy", "otil/episode"
_EMPTY, ALIVE_TOPIC, ALIVE_SECONDS = "std_msgs/msg/Empty", "otil/learner_alive", 0.5
_NEWEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# A learner that was away, or is started again, is sent the episodes that it has missed.
_KEPT = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _wrap(payload: bytes) -> bytes:
    message = message_type(_TYPE).blank()
    message.data = np.frombuffer(payload, np.uint8)
    return message_type(_TYPE).encode(message)


def _unwrap(data: bytes) -> bytes:
    return message_type(_TYPE).decode(data).data.tobytes()


class LearnerClient:
    """The bridge's end. A policy stays unopened until it is needed, so that it costs no tick."""

    def __init__(self, node: OtilNode, layout: Layout) -> None:
        self._node, self._about = node, {"signature": layout.signature}
        self._data: bytes | None = None
        self._policy: Policy | None = None
        self._token, self._sent = secrets.token_hex(4), 0
        self.unanswered = 0
        """The episodes sent since the last policy came. The learner sends one when it is idle."""
        self._known: set[bytes] = set()
        self._beat = -math.inf
        self._episodes = node.publisher(_TYPE, EPISODE_TOPIC, _KEPT)
        node.listen(_TYPE, POLICY_TOPIC, self._keep, _NEWEST)
        node.listen(_EMPTY, ALIVE_TOPIC, self._hear_beat, 1)

    def _keep(self, data: bytes) -> None:
        self._data, self._policy, self.unanswered = data, None, 0

    def _hear_beat(self, data: bytes) -> None:
        self._beat = time.monotonic()

    def policy(self) -> Policy | None:
        if not (self._data and self.is_up):
            return None
        self._policy = self._policy or Policy.from_bytes(_unwrap(self._data))
        return self._policy

    def _learners(self) -> set[bytes]:
        return {bytes(end.endpoint_gid) for end in publishers(self._node, POLICY_TOPIC)}

    @property
    def is_up(self) -> bool:
        """DDS still lists a learner for 20 s after it has crashed."""
        return bool(self._learners())

    @property
    def is_working(self) -> bool:
        return time.monotonic() - self._beat < 4 * ALIVE_SECONDS

    def bind(self) -> None:
        """From now on, any other learner is a `problem`."""
        self._known = self._learners()

    def problem(self) -> str | None:
        if not (learners := self._learners()):
            return "the learner is gone"
        return "the learner was started again" if learners - self._known else None

    def send(self, episode: Episode) -> None:
        self._sent += 1
        self.unanswered += 1
        named = replace(episode, name=f"{self._token}-{self._sent:06d}")
        self._episodes.publish(_wrap(Archive(self._about, [named]).to_bytes()))

    def flush(self) -> None:
        self._episodes.wait_for_all_acked(Duration(seconds=1))


class RobotClient:
    """The learner's end, for the robot in `namespace`; or in the node's own, if that is empty."""

    def __init__(
        self, node: OtilNode, layout: Layout, namespace: str, on_episode: Callable[[Episode], None]
    ) -> None:
        self._node, self._layout, self._on_episode = node, layout, on_episode
        prefix = namespace and f"{namespace.rstrip('/')}/"
        self.topic = node.resolve_topic_name(prefix + EPISODE_TOPIC)
        self._policies = node.publisher(_TYPE, prefix + POLICY_TOPIC, _NEWEST)
        node.listen(_TYPE, prefix + EPISODE_TOPIC, self._hear, _KEPT)
        self._alive = node.publisher(_EMPTY, prefix + ALIVE_TOPIC, 1)
        threading.Thread(target=self._beat).start()

    def _beat(self) -> None:
        """A learner does not spin while it works, so a thread tells the bridge that it lives."""
        message = ros_class(_EMPTY)()
        with suppress(InvalidHandle, RuntimeError):  # The node has been destroyed.
            while self._node.context.ok() and threading.main_thread().is_alive():
                self._alive.publish(message)
                time.sleep(ALIVE_SECONDS)

    def _hear(self, data: bytes) -> None:
        archive, layout = Archive.from_bytes(_unwrap(data), "an episode"), self._layout
        state, action = (len(layout.state_names),), (len(layout.action_names),)
        for episode in archive.episodes:
            parts = (episode.states, episode.actions, episode.next_states)
            fits = [part.shape[1:] for part in parts] == [state, action, state]
            if not fits or archive.about.get("signature") != layout.signature:
                raise OtilError("an episode comes from a bridge with another robot file")
            self._on_episode(replace(episode, rewards=None))

    @property
    def is_up(self) -> bool:
        return bool(self._node.count_publishers(self.topic))

    def send(self, policy: Policy) -> None:
        self._policies.publish(_wrap(policy.to_bytes()))
