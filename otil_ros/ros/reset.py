"""Takes the robot to the start of an episode."""

import time
from collections.abc import Callable, Iterator

from std_srvs.srv import Trigger

from otil_ros.arrays import Floats
from otil_ros.control.homing import Homing
from otil_ros.errors import OtilError
from otil_ros.robot.spec import ResetSpec
from otil_ros.ros.base import OtilNode
from otil_ros.ros.commander import Commander

_OPERATOR = "waiting for the operator: call otil/ready"


class Reset:
    """Goes home, calls the service, waits for the operator and settles, as the robot file asks."""

    def __init__(self, node: OtilNode, spec: ResetSpec, commander: Commander) -> None:
        self._node, self._spec, self._commander = node, spec, commander
        self._homing = Homing(commander.guard.layout) if spec.home else None
        self._client = node.create_client(Trigger, spec.service) if spec.service else None
        node.serve("otil/ready", self._go_on)
        self.abandon()

    def require(self) -> None:
        if self._client and not self._client.service_is_ready():
            raise OtilError(f"nothing serves the reset, {self._spec.service}")

    def abandon(self) -> None:
        self._stages, self.stage = self._run(), ""

    def poll(self) -> bool:
        """Take the reset further. True once it is done and the robot has settled."""
        before, self.stage = self.stage, next(self._stages, "")
        if self.stage == _OPERATOR != before:
            self._node.get_logger().info(_OPERATOR)
        if not self.stage:
            self.abandon()
        return not self.stage

    def wish(self) -> Floats | None:
        """The next command on the way home."""
        assert self._homing
        if (wish := self._homing.wish(self._commander.guard.last)) is None:
            self._commander.stop()
        return wish

    def _run(self) -> Iterator[str]:
        if self._homing:
            self._commander.require_ready()
            self._commander.start()
            yield from self._until(lambda: self._commander.silent, "moving home")
        if self._client:
            answer = self._client.call_async(Trigger.Request())
            yield from self._until(answer.done, f"calling {self._spec.service}")
            if not answer.result().success:
                raise OtilError(f"the reset failed: {answer.result().message}")
        self._is_ready = not self._spec.operator
        while not self._is_ready:
            yield _OPERATOR
        settled = self._node.now() + self._spec.settle
        yield from self._until(lambda: self._node.now() > settled, "settling", self._spec.settle)

    def _until(self, done: Callable[[], bool], stage: str, more: float = 0.0) -> Iterator[str]:
        deadline = time.monotonic() + self._spec.timeout + more
        while not done():
            if time.monotonic() > deadline:
                raise OtilError(f"the reset did not finish in time: it was {stage}")
            yield stage

    def _go_on(self) -> str:
        if self.stage != _OPERATOR:
            raise OtilError("it is not waiting for the operator")
        self._is_ready = True
        return "the episode starts"
