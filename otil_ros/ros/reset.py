"""The robot file's `reset.service`."""

from std_srvs.srv import Trigger

from otil_ros.errors import OtilError
from otil_ros.ros.base import OtilNode


class ResetClient:
    def __init__(self, node: OtilNode, name: str) -> None:
        self._name, self._client = name, node.create_client(Trigger, name)

    def require(self) -> None:
        if not self._client.service_is_ready():
            raise OtilError(f"nothing serves the reset, {self._name}")

    def call(self) -> None:
        self._answer = self._client.call_async(Trigger.Request())

    def is_done(self) -> bool:
        if self._answer.done() and not self._answer.result().success:
            raise OtilError(f"the reset failed: {self._answer.result().message}")
        return self._answer.done()
