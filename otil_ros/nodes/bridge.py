"""Lets a policy drive the robot. Steps go to the reward node, and episodes to the learner."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.episodes.steps import STEP_TOPIC, STEP_TYPE, Step, StepCodec
from otil_ros.errors import OtilError
from otil_ros.policy.policy import Player, Policy
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import RECENT_STEPS, run
from otil_ros.ros.driver import Driver
from otil_ros.ros.transport import LearnerClient
from otil_ros.runs.run import Run

AHEAD = 2  # Episodes by which the robot may outrun the learner. More would repeat an old policy.


class BridgeNode(Driver):
    """Arming starts one episode. With a learner and a `reset`, episodes follow one another."""

    parameters: ClassVar = {"policy": ""}

    def __init__(self) -> None:
        super().__init__("bridge_node")
        folder = self.setting("policy", str)
        self._fixed = Run(Path(folder).expanduser()).policy() if folder else None
        self._link = None if folder else LearnerClient(self, self.layout)
        self._codec = StepCodec(self.layout)
        self._steps = self.publisher(STEP_TYPE, STEP_TOPIC, RECENT_STEPS)
        self._name = f"{self.get_namespace()}#{secrets.token_hex(4)}"
        self._rng = np.random.default_rng()

    def _policy(self) -> Policy:
        policy = self._fixed or (self._link and self._link.policy())
        if not policy:
            raise OtilError("there is no policy: set the parameter `policy`, or wait for a learner")
        policy.require(self.layout.signature)
        return policy

    def arm(self) -> str:
        super().arm()
        try:
            self._policy()
        except OtilError:
            self.armed = False
            raise
        self.wanted = True
        if self.robot.reset:
            return "armed; the episode starts after the reset"
        self._prepare()
        if not self.armed:
            raise OtilError(self.why)
        return "armed and driving"

    def awaited(self) -> str | None:
        is_ahead = self._link and self._link.unanswered >= AHEAD
        return "waiting for the learner" if is_ahead else None

    def _prepare(self) -> None:
        if self.wanted and self._link and not self._link.is_up:
            self.disarm("the learner is gone")
        super()._prepare()

    def on_begin(self) -> None:
        self._player = Player(self._policy(), self._rng)
        self._transitions: list[Transition] = []
        self._corrections: list[bool] = []

    def wish(self, state: Floats) -> Floats:
        return self._player.act(state)

    def on_step(self, transition: Transition, corrected: bool, now: float) -> None:
        self._transitions.append(transition)
        self._corrections.append(corrected)
        self._publish(now, transition)

    def on_end(self, outcome: Outcome, why: str) -> None:
        if self._transitions:
            self._publish(self.now(), None, outcome)
        if self._transitions and self._link:
            episode = Episode.of(self._transitions, outcome)
            version, corrections = self._player.policy.version, np.array(self._corrections)
            self._link.send(replace(episode, policy=version, corrections=corrections))
        self.wanted = bool(self.armed and self.robot.reset and self._link and self._link.is_up)
        if not self.wanted:
            self.disarm(why)

    def _publish(
        self, now: float, transition: Transition | None, outcome: Outcome | None = None
    ) -> None:
        version = self._player.policy.version
        step = Step(self._name, self.episode, self.index, now, transition, outcome, version)
        self._steps.publish(self._codec.encode(step))

    def close(self) -> None:
        super().close()
        if self._link:
            self._link.flush()


def main() -> None:
    run(BridgeNode)


if __name__ == "__main__":
    main()
