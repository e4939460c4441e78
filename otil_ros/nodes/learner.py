"""Trains through topics alone: episodes come in, and policies go out."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from otil_ros.episodes.episode import Episode
from otil_ros.learning.plan import Plan
from otil_ros.learning.preparation import load_training_demos
from otil_ros.learning.session import open_learner
from otil_ros.policy.policy import Policy
from otil_ros.report.reporter import reporting
from otil_ros.robot.file import ros_names
from otil_ros.robot.layout import Layout
from otil_ros.ros.base import OtilNode, run
from otil_ros.ros.transport import RobotClient
from otil_ros.runs.journal import Journal
from otil_ros.sim.target import RobotTarget

_VERSIONS = 2**32  # On the wire, a policy's version starts with its run's id.


class LearnerNode(OtilNode):
    parameters: ClassVar = {
        "demos": "",
        "out": "",
        "policy": "",
        "robots": "",
        "algo": "pwil",
        "set": "",
        "steps": 10_000,
        "seed": 0,
        "device": "cpu",
    }

    def __init__(self) -> None:
        super().__init__("learner_node")
        layout, algo = Layout(self.robot), self.setting("algo", str)
        namespaces = ros_names(self.setting("robots", str), "robots") or [""]
        self._goal = 0 if algo == "bc" else self.setting("steps", int)
        start = self.setting("policy", str)
        plan = Plan(
            algo,
            self.setting("set", str).split(),
            self.setting("seed", int),
            self.setting("device", str),
            Path(start).expanduser() if start else None,
        )
        folder = Path(self.required("out")).expanduser()
        demos = load_training_demos([self.required("demos")], self.robot, None, folder, plan)
        assert demos.layout
        self._target = RobotTarget(demos.layout)
        self._learner = open_learner(self._target, demos, folder, plan)
        self._id: int = self._learner.run.about["id"]
        self._journal = Journal(self._learner.run)
        self._episodes = self._journal.episodes(but=self._learner.restored)
        self._robots = [RobotClient(self, layout, name, self._receive) for name in namespaces]

    def _receive(self, episode: Episode) -> None:
        run_id, version = divmod(episode.policy or 0, _VERSIONS)
        episode = replace(episode, policy=version)
        if run_id == self._id and self._journal.add(episode):
            self._episodes.append(episode)

    def request(self, policy: Policy, episodes: int, longest: int, most: int) -> None:
        for robot in self._robots:
            robot.send(replace(policy, version=self._id * _VERSIONS + policy.version))

        # Now that the robot has a policy, its bridge goes first on a computer that they share.
        os.nice(max(10 - os.nice(0), 0))

    def collect(self) -> list[Episode]:
        self.spin_for(0.02)
        while not self._episodes:
            self.spin_once()
        episodes, self._episodes = self._episodes, []
        return episodes

    def work(self) -> None:
        log = self.get_logger()
        log.info(f"at step {self._learner.taken} of {self._goal}; call otil/arm to train")
        with (
            reporting(self._learner, self._target),
            closing(self._learner.train(self, self._goal)) as progress,
        ):
            for taken in progress:
                log.info(f"{taken} of {self._goal} steps", throttle_duration_sec=5)
        log.info(
            f"done, with {self._journal.dropped} episodes dropped: "
            f"{self._learner.verdict}, and the policy is in {self._learner.run.folder}"
        )

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        figures = {"steps": self._learner.taken, "episodes dropped": self._journal.dropped}
        if absent := [robot.topic for robot in self._robots if not robot.is_up]:
            return False, f"waiting: nothing publishes {absent[0]}; start bridge_node", figures
        doing = "training" if self._learner.taken else "waiting for an episode: call otil/arm"
        return True, doing, figures


def main() -> None:
    run(LearnerNode)


if __name__ == "__main__":
    main()
