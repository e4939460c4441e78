"""Lets a policy drive the robot, and numbers each step for the reward node."""

import secrets
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Outcome
from otil_ros.demos.steps import STEP_TOPIC, STEP_TYPE, Step, StepCodec
from otil_ros.errors import OtilError
from otil_ros.nodes.base import RECENT_STEPS, OtilNode, run
from otil_ros.nodes.commander import Commander
from otil_ros.nodes.listener import Listener
from otil_ros.nodes.reset import Reset
from otil_ros.nodes.weights import PolicyInbox
from otil_ros.policy.policy import Explorer, Policy
from otil_ros.policy.run import Run
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Transition


class BridgeNode(OtilNode):
    """Disarmed, resetting or driving. With a learner and a `reset`, episodes follow one another."""

    parameters: ClassVar = {"policy": ""}

    def __init__(self) -> None:
        super().__init__("bridge_node")
        self._layout = Layout(self.robot)
        folder = self.setting("policy", str)
        self._fixed = Run(Path(folder).expanduser()).policy() if folder else None
        self._inbox = None if folder else PolicyInbox(self)
        self._listener = Listener(self, self._layout, self._disarm, self._check_bounds)
        self._sampler = self._listener.sampler
        self._commander: Commander | None = None
        self._armed, self._why = False, "not armed yet"
        try:
            self._commander = Commander(self, self._listener, self._decide)
        except OtilError as error:  # The file lacks a limit: stay up, and say so when asked to arm.
            self._why = str(error)
            self.get_logger().warning(f"cannot arm: {error}")
        self._codec = StepCodec(self._layout)
        self._steps = self.publisher(STEP_TYPE, STEP_TOPIC, RECENT_STEPS)
        self._name = f"{self.get_namespace()}#{secrets.token_hex(4)}"
        self._rng = np.random.default_rng()
        self._episode = self._index = 0
        self._reset = Reset(self, self.robot.reset) if self.robot.reset else None
        self.every(0.02, self._watch)
        self.serve("otil/arm", self._arm)
        self.serve("otil/disarm", lambda: self._disarm("asked to"))
        self.serve("otil/success", lambda: self._judge(Outcome.SUCCESS))
        self.serve("otil/failure", lambda: self._judge(Outcome.FAILURE))

    @property
    def _driving(self) -> bool:
        return self._commander is not None and self._commander.driving

    def _policy(self) -> Policy:
        policy = self._fixed or (self._inbox and self._inbox.policy())
        if not policy:
            raise OtilError("there is no policy: set the parameter `policy`, or wait for a learner")
        policy.require(self._layout.signature)
        return policy

    def _arm(self) -> str:
        if self._commander is None:
            raise OtilError(self._why)
        if self._armed:
            raise OtilError("it is already armed")
        self._listener.require_state()
        self._policy()
        if self._reset:
            self._reset.require()
        else:
            self._start()
            if not self._driving:
                raise OtilError(self._why)
        self._armed = True
        return "armed; the episode starts after the reset" if self._reset else "armed and driving"

    def _watch(self) -> None:
        if not (self._armed and self._commander):
            return
        try:
            if self._driving and (problem := self._listener.problem()):
                raise OtilError(problem)
            if self._reset and self._commander.silent and self._reset.poll():
                self._listener.require_state()
                self._start()
        except OtilError as error:
            self._disarm(str(error))

    def _start(self) -> None:
        assert self._commander
        if breach := self._layout.breach(self._sampler.readings):
            raise OtilError(breach)
        self._explorer = Explorer(self._policy(), self._rng)
        self._episode, self._index = self._episode + 1, 0
        self._commander.start()

    def _decide(self, now: float) -> Floats | None:
        self._close_step(now)
        state = self._sampler.state
        if state is None:
            self._disarm(self._sampler.problem(now) or "the state is stale")
        elif self._index == self.robot.steps:
            self._finish(Outcome.TIMEOUT, "the episode reached its horizon")
        elif np.isfinite(wish := self._explorer.act(state)).all():
            return wish
        else:
            self._disarm("the policy gave a NaN")
        return None

    def _close_step(self, now: float) -> None:
        assert self._commander
        if transition := self._sampler.tick(now, self._commander.guard.sent):
            self._publish(now, transition)
            self._index += 1

    def _check_bounds(self, key: str, data: bytes) -> None:
        if self._driving and (breach := self._layout.breach(self._sampler.readings)):
            self._judge(Outcome.FAILURE, f"a bound was reached: {breach}")

    def _judge(self, outcome: Outcome, why: str = "") -> str:
        if not self._driving:
            raise OtilError("no episode is running")
        self._close_step(self.now())
        why = why or f"the episode was called a {outcome.name.lower()}"
        self._finish(outcome, why)
        return why

    def _finish(self, outcome: Outcome, why: str) -> None:
        self._end(outcome)
        if not (self._reset and self._inbox and self._inbox.has_learner):
            self._disarm(why)

    def _end(self, outcome: Outcome) -> None:
        if self._commander and self._commander.driving:
            self._commander.stop()
            self._publish(self.now(), None, outcome)

    def _disarm(self, why: str) -> str:
        was_active = self._armed or self._driving
        self._end(Outcome.STOPPED)
        self._armed = False
        if self._reset:
            self._reset.abandon()
        if was_active:
            self._why = why
            self.get_logger().info(f"disarmed: {why}")
        return "disarmed"

    def _publish(
        self, now: float, transition: Transition | None, outcome: Outcome | None = None
    ) -> None:
        version = self._explorer.policy.version
        step = Step(self._name, self._episode, self._index, now, transition, outcome, version)
        self._steps.publish(self._codec.encode(step))

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        doing = (
            "driving" if self._driving else "resetting" if self._armed else f"disarmed: {self._why}"
        )
        figures = {"armed": self._armed, "episode": self._episode, "step": self._index}
        return self._listener.status(doing, figures)

    def close(self) -> None:
        try:
            self._disarm("the node is ending")
        finally:
            if self._commander:
                self._commander.close()


def main() -> None:
    run(BridgeNode)


if __name__ == "__main__":
    main()
