"""A policy's way from the learner to the bridge."""

import numpy as np

from otil_ros.nodes.base import LATCHED, OtilNode
from otil_ros.policy.policy import Policy
from otil_ros.robot.messages import message_type

_TYPE, _TOPIC = "std_msgs/msg/UInt8MultiArray", "otil/policy"


class PolicyOutbox:
    def __init__(self, node: OtilNode) -> None:
        self._publisher = node.publisher(_TYPE, _TOPIC, LATCHED)

    def send(self, policy: Policy) -> None:
        kind = message_type(_TYPE)
        message = kind.blank()
        message.data = np.frombuffer(policy.to_bytes(), np.uint8)
        self._publisher.publish(kind.encode(message))


class PolicyInbox:
    """Keeps the newest message unopened, so that one that comes mid-episode costs no tick."""

    def __init__(self, node: OtilNode) -> None:
        self._node = node
        self._data: bytes | None = None
        node.listen(_TYPE, _TOPIC, self._keep, LATCHED)

    def _keep(self, data: bytes) -> None:
        self._data = data

    def policy(self) -> Policy | None:
        if self._data is None:
            return None
        return Policy.from_bytes(message_type(_TYPE).decode(self._data).data.tobytes())

    @property
    def has_learner(self) -> bool:
        return bool(self._node.count_publishers(self._node.resolve_topic_name(_TOPIC)))
