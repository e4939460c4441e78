"""Lets a policy drive the robot. Steps go to the reward node, and episodes to the learner."""

import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.episodes.steps import STEP_TOPIC, STEP_TYPE, Step, StepCodec
from otil_ros.errors import OtilError
from otil_ros.policy.lerobot_checkpoint import find_checkpoint
from otil_ros.policy.lerobot_player import LiveLeRobotPlayer
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import RECENT_STEPS, run
from otil_ros.ros.driver import Driver
from otil_ros.ros.scheduling import wake_promptly
from otil_ros.ros.transport import LearnerClient
from otil_ros.runs.run import Run
from otil_ros.vision.binding import needs_encoder

# After AHEAD episodes with no new policy, the robot waits this long for one. Then it goes on with
# the old one, if the learner is at work and not FAR_AHEAD episodes behind.
AHEAD, FAR_AHEAD, WAIT_SECONDS = 2, 50, 3.0


class BridgeNode(Driver):
    """Arming starts one episode. With a learner and a `reset`, episodes follow one another."""

    parameters: ClassVar = {"policy": "", "sim": False}
    shares_memory = False

    def __init__(self) -> None:
        self._lerobot: LiveLeRobotPlayer | None = None
        self._learner: LearnerClient | None = None
        self._fixed: Policy | None = None
        super().__init__("bridge_node")
        if not (folder := self.setting("policy", str)):
            self._learner = LearnerClient(self, self.layout)
            if needs_encoder(self.robot):
                self.every(0.5, self._warm_up)
        elif find_checkpoint(path := Path(folder).expanduser()):
            self._lerobot = LiveLeRobotPlayer(path, self.layout)
            for note in self._lerobot.checkpoint.notes:
                self.get_logger().info(note)
        else:
            self._fixed = Run(path).policy()
            self._listener.encode(self._fixed.encoder)
        self._codec = StepCodec(self.layout)
        self._steps = self.publisher(STEP_TYPE, STEP_TOPIC, RECENT_STEPS)
        self._name = f"{self.get_namespace()}#{secrets.token_hex(4)}"
        self._rng = np.random.default_rng()
        wake_promptly()

    def is_for_simulation(self) -> bool:
        return self.setting("sim", bool)

    def _warm_up(self) -> None:
        """Start reading the cameras with the learner's encoder, before anyone asks to arm."""
        if not self._listener.cameras:
            with suppress(OtilError):
                self._policy()

    def _policy(self) -> Policy:
        policy = self._fixed or (self._learner.policy() if self._learner else None)
        if not policy:
            raise OtilError("there is no policy: set the parameter `policy`, or wait for a learner")
        policy.require(self.layout.signature)
        policy.require_units(self.layout)
        self._listener.encode(policy.encoder)
        return policy

    def arm(self) -> str:
        cycle = self.cycle
        cycle.arm()
        cycle.next_episode()
        if not cycle.armed:
            raise OtilError(cycle.why)
        return (
            "armed; the episode starts after the reset" if self.robot.reset else "armed and driving"
        )

    def require(self) -> None:
        if not self._lerobot:
            self._policy()
        self._listener.require_state()  # The policy may have brought its cameras' encoder.
        if self._listener.cameras:
            self._listener.cameras.require_unmoved(before_reset=bool(self.robot.reset))
        if self._learner:
            self._learner.bind()

    def awaited(self, seconds: float) -> str | None:
        if not (learner := self._learner):
            return None
        if problem := learner.problem():
            raise OtilError(problem)
        may_go_on = seconds > WAIT_SECONDS and learner.is_working and learner.unanswered < FAR_AHEAD
        return None if learner.unanswered < AHEAD or may_go_on else "waiting for the learner"

    def begin(self) -> dict[str, Any] | None:
        if problem := self._learner and self._learner.problem():
            raise OtilError(problem)
        self._transitions: list[Transition] = []
        self._corrections: list[bool] = []
        self._player: Player | LiveLeRobotPlayer
        if self._lerobot:
            self._player, self._version, trained = self._lerobot, 0, None
        else:
            policy = self._policy()
            self._player = Player(policy, self._rng)
            self._version, trained = policy.version, policy.robot
        if self._listener.cameras:
            self._listener.cameras.begin()
        self._player.reset()
        return trained

    def act(self, state: Floats) -> Floats:
        return self._player.act(state)

    def cut(self) -> None:
        self._player.cut()

    def on_step(self, transition: Transition, corrected: bool, now: float) -> None:
        self._transitions.append(transition)
        self._corrections.append(corrected)
        self._publish(now, transition)

    def on_end(self, outcome: Outcome, why: str, followed: int) -> None:
        if self._listener.cameras:
            self._listener.cameras.end()
        if self._transitions:
            self._publish(self.now(), None, outcome)
        if followed and self._learner:
            is_whole = followed == len(self._transitions)
            episode = Episode.of(
                self._transitions[:followed], outcome if is_whole else Outcome.STOPPED
            )
            corrections = np.array(self._corrections[:followed])
            self._learner.send(replace(episode, policy=self._version, corrections=corrections))
        if self.robot.reset and self._learner:
            self.cycle.next_episode()
        else:
            self.cycle.disarm(why)

    def _publish(
        self, now: float, transition: Transition | None, outcome: Outcome | None = None
    ) -> None:
        cycle = self.cycle
        step = Step(self._name, cycle.episode, cycle.index, now, transition, outcome, self._version)
        self._steps.publish(self._codec.encode(step))

    def close(self) -> None:
        super().close()
        if self._learner:
            self._learner.flush()
        if self._lerobot:
            self._lerobot.close()


def main() -> None:
    run(BridgeNode)


if __name__ == "__main__":
    main()
