"""The episode cycle on a live robot, for the bridge and the live environment alike."""

from functools import partial
from typing import Any

from otil_ros.control.agent import Agent
from otil_ros.control.cycle import Cycle
from otil_ros.control.outcome import Outcome
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.ros.base import OtilNode
from otil_ros.ros.commander import Commander
from otil_ros.ros.listener import Listener
from otil_ros.ros.reset import ResetClient

POLL_SECONDS = 0.02


class Driver(OtilNode, Agent):
    """Connects a `Cycle` to topics and services. A subclass is its agent."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.layout = Layout(self.robot)
        self._cycle: Cycle | None = None
        self._listener = Listener(self, self.layout, self._disarm, self._heard)
        reset = self.robot.reset
        service = ResetClient(self, reset.service) if reset and reset.service else None
        commander = partial(Commander, self, self._listener, simulated=self.is_for_simulation())
        try:
            self._cycle = Cycle(self, commander, service, lambda text: self.get_logger().info(text))
            self.every(POLL_SECONDS, self._cycle.poll)
        except OtilError as error:  # The file lacks a limit: stay up, and say so when asked to arm.
            self._unfit = str(error)
            self.get_logger().warning(f"cannot arm: {error}")
        for entry, topic in enumerate(self.robot.takeover.topic if self.robot.takeover else []):
            self._listener.follow(topic, self.robot.action[entry].type, partial(self._heed, entry))
        self.serve("otil/arm", self.arm)
        self.serve("otil/disarm", lambda: self._disarm("asked to"))
        self.serve("otil/success", lambda: self.cycle.judge(Outcome.SUCCESS))
        self.serve("otil/failure", lambda: self.cycle.judge(Outcome.FAILURE))
        if reset:
            self.serve("otil/ready", self._ready)

    def is_for_simulation(self) -> bool:
        return False

    @property
    def cycle(self) -> Cycle:
        if self._cycle is None:
            raise OtilError(self._unfit)
        return self._cycle

    def arm(self) -> str:
        self.cycle.arm()
        return "armed"

    def _disarm(self, why: str) -> str:
        if self._cycle:
            self._cycle.disarm(why)
        return "disarmed"

    def _ready(self) -> str:
        self.cycle.ready()
        return "the episode starts"

    def _heard(self, key: str, data: bytes) -> None:
        if self._cycle:
            self._cycle.check_bounds()

    def _heed(self, entry: int, data: bytes) -> None:
        if self._cycle:
            message = self.layout.action[entry].signal.kind.decode(data)
            self._cycle.takeover.hear(entry, message, self.now())

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        if not (cycle := self._cycle):
            return self._listener.status(f"disarmed: {self._unfit}", {"armed": False})
        figures = {"armed": cycle.armed, "episode": cycle.episode, "step": cycle.index}
        return self._listener.status(cycle.doing, figures)

    def close(self) -> None:
        try:
            self._disarm("the node is ending")
        finally:
            if self._cycle:
                self._cycle.drive.close()
