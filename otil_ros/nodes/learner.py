"""Trains through topics alone: scored steps come in, and policies go out."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from otil_ros.demos.episode import Episode
from otil_ros.demos.load import load_demos
from otil_ros.demos.steps import SCORED_TOPIC, STEP_TYPE, Assembler, StepCodec
from otil_ros.learning.session import open_learner
from otil_ros.nodes.base import STEPS, OtilNode, run
from otil_ros.nodes.weights import PolicyOutbox
from otil_ros.policy.policy import Policy
from otil_ros.robot.layout import Layout
from otil_ros.sim.problem import RobotProblem


class LearnerNode(OtilNode):
    parameters: ClassVar = {
        "demos": "",
        "out": "",
        "algo": "pwil",
        "set": "",
        "steps": 10_000,
        "seed": 0,
        "device": "cpu",
    }

    def __init__(self) -> None:
        super().__init__("learner_node")
        layout, algo = Layout(self.robot), self.setting("algo", str)
        self._goal = 0 if algo == "bc" else self.setting("steps", int)
        self._learner = open_learner(
            RobotProblem(layout),
            load_demos([self.required("demos")], self.robot),
            Path(self.required("out")).expanduser(),
            algo,
            self.setting("set", str).split(),
            self.setting("seed", int),
            self.setting("device", str),
        )
        self._codec, self._assembler = StepCodec(layout), Assembler()
        self._episodes: list[Episode] = []
        self._outbox = PolicyOutbox(self)
        self.listen(STEP_TYPE, SCORED_TOPIC, self._hear, STEPS)

    def _hear(self, data: bytes) -> None:
        step = self._codec.decode(self._codec.kind.decode(data))
        if step.driven and (episode := self._assembler.add(step)):
            if step.fingerprint != self._learner.agent.objective.fingerprint:
                self.warn_once(
                    "the reward node has other demos or settings, so its rewards are relabelled"
                )
                episode = replace(episode, rewards=None)
            self._episodes.append(episode)

    def collect(self, policy: Policy, most: int) -> list[Episode]:
        self._outbox.send(policy)
        while not self._episodes:
            self.spin_once()
        episodes, self._episodes = self._episodes, []
        return episodes

    def work(self) -> None:
        log = self.get_logger()
        log.info(f"at step {self._learner.taken} of {self._goal}; call otil/arm to train")
        with closing(self._learner.train(self, self._goal)) as progress:
            for taken in progress:
                log.info(f"{taken} of {self._goal} steps", throttle_duration_sec=5)
        log.info(f"done: the policy is in {self._learner.run.folder}")

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        figures = {"steps": self._learner.taken, "episodes dropped": self._assembler.dropped}
        if not self.count_publishers(self.resolve_topic_name(SCORED_TOPIC)):
            return False, f"waiting: nothing publishes {SCORED_TOPIC}; start reward_node", figures
        return (
            True,
            "training" if self._learner.taken else "waiting for an episode: call otil/arm",
            figures,
        )


def main() -> None:
    run(LearnerNode)


if __name__ == "__main__":
    main()
