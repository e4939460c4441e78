"""Takes the robot to the start of an episode, through the user's service."""

import time
from typing import Any

from std_srvs.srv import Trigger

from otil_ros.errors import OtilError
from otil_ros.nodes.base import OtilNode
from otil_ros.robot.spec import ResetSpec


class Reset:
    def __init__(self, node: OtilNode, spec: ResetSpec) -> None:
        self._node, self._spec = node, spec
        self._client = node.create_client(Trigger, spec.service)
        self.abandon()

    def require(self) -> None:
        if not self._client.service_is_ready():
            raise OtilError(f"nothing serves the reset, {self._spec.service}")

    def abandon(self) -> None:
        self._answer: Any = None
        self._settled: float | None = None

    def poll(self) -> bool:
        """Ask for a reset if none is under way. True once it is done and the robot has settled."""
        if self._answer is None:
            self._answer = self._client.call_async(Trigger.Request())
            self._deadline = time.monotonic() + self._spec.timeout
        elif self._answer.done() and not self._answer.result().success:
            raise OtilError(f"the reset failed: {self._answer.result().message}")
        elif self._answer.done() and self._settled is None:
            self._settled = self._node.now() + self._spec.settle
        elif self._settled is not None and self._node.now() > self._settled:
            self.abandon()
            return True
        elif time.monotonic() > self._deadline + self._spec.settle:
            raise OtilError(f"the reset, {self._spec.service}, did not finish in time")
        return False
