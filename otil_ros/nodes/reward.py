"""Publishes one reward for each step of whoever drives the robot."""

import json
import os
import secrets
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile

from otil_ros.demos.load import load_demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.episodes.steps import SCORED_TOPIC, STEP_TOPIC, STEP_TYPE, Step, StepCodec
from otil_ros.policy.lerobot_checkpoint import find_checkpoint
from otil_ros.rewards.kernels import load_kernels_or_restart
from otil_ros.rewards.summary import Summariser, Summary
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.overrides import split_overrides
from otil_ros.ros.base import RECENT_STEPS, STEPS, OtilNode, run
from otil_ros.ros.listener import Listener
from otil_ros.runs.run import Run
from otil_ros.vision.binding import needs_encoder, with_encoder

POLL_RATE = 20.0  # Hz. A message's age is counted from the tick or poll at which it is heard.
PATIENCE = 0.03  # Seconds that `otil/reset` waits for the distances of the episode that it ends.
_PLAIN, _STAMPED = "std_msgs/msg/Float64", "geometry_msgs/msg/Vector3Stamped"
_TEXT = "std_msgs/msg/String"
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_FLOAT64 = struct.Struct("<xBxxd")  # As little-endian CDR.


class RewardNode(OtilNode):
    """It ticks by itself after `otil/reset`, and follows the bridge once that starts an episode."""

    parameters: ClassVar = {"demos": "", "set": "", "policy": ""}

    def __init__(self) -> None:
        from otil_ros.rewards.objective import Objective  # After `main` has loaded its kernels.

        super().__init__("reward_node")
        overrides, _ = split_overrides(self.setting("set", str).split())
        name = self.setting("policy", str)
        folder = Path(os.path.expanduser(name))
        if name and needs_encoder(self.robot) and not find_checkpoint(folder):
            self.robot = with_encoder(self.robot, Run(folder).policy().encoder)  # See as it does.
        demos = load_demos([self.required("demos")], self.robot)
        for note in demos.notes:
            self.get_logger().info(note)
        self._objective = Objective(demos, overrides=overrides)
        self._summariser = Summariser(self._objective, self.warn_once)
        self._unpublished: list[Summary] = []
        layout = demos.layout or Layout(self.robot)
        state, action = len(layout.state_names), len(layout.action_names)
        self._widths = state, action, state
        self._codec = StepCodec(layout)
        self._stamped = message_type(_STAMPED).blank()
        self._plain_out = self.publisher(_PLAIN, "otil/reward", STEPS)
        self._stamped_out = self.publisher(_STAMPED, "otil/reward_stamped", STEPS)
        self._scored_out = self.publisher(STEP_TYPE, SCORED_TOPIC, STEPS)
        self._summary_out = self.publisher(_TEXT, "otil/summary", _LATCHED)
        self._name, self._count = f"{self.get_namespace()}#{secrets.token_hex(4)}", 0
        self._begin(Step(self._name, 0, 0, 0.0))
        self._listener = Listener(self, layout, self._clock_jumped, depth=500, polled=True)
        self._timer = self.ticker(1 / self.robot.rate, self._tick)
        if self.robot.rate < POLL_RATE:
            self.ticker(1 / POLL_RATE, self._poll)
        self.listen(STEP_TYPE, STEP_TOPIC, self._follow, RECENT_STEPS)
        self.every(0.25, self._publish_summaries)
        self.serve("otil/reset", self._reset)

    def _begin(self, first: Step) -> None:
        self._objective.reset()
        self._current = replace(first, transition=None)
        self._parts = [np.empty((self.robot.steps, width)) for width in self._widths]
        self._rewards, self._paid = np.empty(self.robot.steps), 0
        self._summary: Summary | None = None
        self._outcome: Outcome | None = None

    def _poll(self) -> None:
        self._listener.poll()

    def _tick(self) -> None:
        now = self._listener.poll()
        if self._current.driven or self._outcome:
            self._timer.cancel()
        elif step := self._listener.sampler.tick(now):
            index = self._paid
            self._score(replace(self._current, index=index, stamp=now, transition=step))
            if index + 1 == self.robot.steps:
                self._end(Outcome.TIMEOUT)

    def _follow(self, data: bytes) -> None:
        step = self._codec.decode(self._codec.kind.decode(data))
        if step.index == 0:
            self._end(Outcome.STOPPED)
            self._begin(step)
        current = self._current
        if (step.robot, step.episode) != (current.robot, current.episode) or self._outcome:
            return
        if step.index != self._paid:  # Every later reward would be wrong.
            self.get_logger().warning(f"step {self._paid} was lost: the episode ends there")
            self._end(Outcome.STOPPED, step.index)
        elif step.outcome:
            self._end(step.outcome)
        elif self._paid < self.robot.steps:
            self._score(step)

    def _score(self, step: Step) -> None:
        assert step.transition
        reward = self._objective.step(step.transition.state, step.transition.action)
        self._plain_out.publish(_FLOAT64.pack(1, reward))
        os.sched_yield()  # The reader may have been woken on this core.
        vector = self._stamped.vector
        vector.x, vector.y, vector.z = reward, step.episode, step.index
        set_time(self._stamped.header.stamp, step.stamp)
        self._stamped_out.publish(message_type(_STAMPED).encode(self._stamped))
        self._publish(replace(step, reward=reward))
        for part, vector in zip(self._parts, step.transition, strict=True):
            part[self._paid] = vector
        self._rewards[self._paid] = reward
        self._paid += 1

    def _end(self, outcome: Outcome, length: int | None = None) -> None:
        if self._outcome is None and self._paid:
            index = self._paid if length is None else length
            self._publish(replace(self._current, index=index, stamp=self.now(), outcome=outcome))
            states, actions, next_states = (part[: self._paid] for part in self._parts)
            rewards = self._rewards[: self._paid]
            episode = Episode(states, actions, next_states, outcome, rewards=rewards)
            self._summary = self._summariser.add(self._current.episode, episode)
            self._unpublished.append(self._summary)
        self._outcome = self._outcome or outcome

    def _publish(self, step: Step) -> None:
        self._scored_out.publish(
            self._codec.encode(replace(step, fingerprint=self._objective.fingerprint))
        )

    def _clock_jumped(self, jump: str) -> None:
        if self._paid and not self._current.driven:
            self.get_logger().warning(f"{jump}: the episode ends; call otil/reset")
            self._end(Outcome.STOPPED)

    def _reset(self) -> str:
        self._end(Outcome.STOPPED)
        if summary := self._summary:
            summary.done.wait(PATIENCE)
        self._count += 1
        self._begin(Step(self._name, self._count, 0, 0.0))
        self._listener.sampler.restart(self._listener.poll())
        self._timer.reset()
        self._tick()
        return json.dumps(summary.figures if summary else {"steps": 0, "return": 0.0})

    def _publish_summaries(self) -> None:
        for summary in [each for each in self._unpublished if each.done.is_set()]:
            self._unpublished.remove(summary)
            text = message_type(_TEXT).blank()
            text.data = json.dumps(summary.figures)
            self._summary_out.publish(message_type(_TEXT).encode(text))

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        doing = "scoring the bridge's steps" if self._current.driven else "scoring"
        figures = {
            "step": self._paid,
            "return": round(float(self._rewards[: self._paid].sum()), 3),
            "capacity left": round(1 - self._paid / self.robot.steps, 4),
            "fingerprint": self._objective.fingerprint,
        }
        return self._listener.status(
            "the episode is over: call otil/reset" if self._outcome else doing, figures
        )


def main() -> None:
    with suppress(KeyboardInterrupt):
        load_kernels_or_restart()
        run(RewardNode)


if __name__ == "__main__":
    main()
