"""Numbered steps as `std_msgs/Float64MultiArray`, and whole episodes put together from them."""

import hashlib
import json
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.sampler import Transition

STEP_TYPE = "std_msgs/msg/Float64MultiArray"
STEP_TOPIC = "otil/step"
SCORED_TOPIC = "otil/scored_step"
_FORMAT = "otil-step/1"
_HEAD = 6
_OUTCOMES = {0, *Outcome}


@dataclass(frozen=True)
class Step:
    """One step of an episode; or, with an `outcome`, the mark that it ended after `index` steps."""

    robot: str
    """The sender's namespace and a token that is new at each start of its process."""
    episode: int
    index: int
    stamp: float
    transition: Transition | None = None
    outcome: Outcome | None = None
    policy: int | None = None
    """The version of the policy that drove, if the bridge sent the step."""
    reward: float = np.nan
    fingerprint: str = ""
    """The version of the reward that scored it."""

    @property
    def driven(self) -> bool:
        return self.policy is not None


class StepCodec:
    def __init__(self, layout: Layout) -> None:
        self.kind = message_type(STEP_TYPE)
        signature = json.dumps(layout.signature).encode()
        self._signature = hashlib.sha256(signature).hexdigest()[:16]
        self._state, self._action = len(layout.state_names), len(layout.action_names)
        self._message = self.kind.blank()
        self._label = self.kind.blank("std_msgs/msg/MultiArrayDimension")
        self._message.layout.dim = [self._label]

    def encode(self, step: Step) -> bytes:
        policy = -1 if step.policy is None else step.policy
        head = [step.episode, step.index, step.stamp, step.outcome or 0, policy, step.reward]
        self._message.data = np.concatenate([head, *(step.transition or ())])
        self._label.label = f"{_FORMAT} {self._signature} {step.robot} {step.fingerprint}"
        self._label.size = self._label.stride = len(self._message.data)
        return self.kind.encode(self._message)

    def decode(self, message: Any) -> Step:
        words = message.layout.dim[0].label.split(" ") if message.layout.dim else []
        if len(words) != 4 or words[0] != _FORMAT or len(message.data) < _HEAD:
            raise OtilError(f"a message is not a step in the format {_FORMAT}")
        if words[1] != self._signature:
            raise OtilError("a step comes from a node with another robot file")
        episode, index, stamp, outcome, policy, reward = message.data[:_HEAD].tolist()
        body = message.data[_HEAD:]
        if outcome not in _OUTCOMES or not math.isfinite(episode + index + stamp + policy):
            raise OtilError("a step has no valid number")
        if len(body) != (0 if outcome else 2 * self._state + self._action):
            raise OtilError(f"a step has the wrong width, {len(body)}")
        if not math.isfinite(sum(body.tolist())):
            raise OtilError("a step has a NaN")
        middle = self._state + self._action
        return Step(
            words[2],
            int(episode),
            int(index),
            stamp,
            None
            if outcome
            else Transition(body[: self._state], body[self._state : middle], body[middle:]),
            Outcome(int(outcome)) if outcome else None,
            int(policy) if policy >= 0 else None,
            reward,
            words[3],
        )


class Assembler:
    """Puts scored steps together, and gives an episode only if no step of it is missing."""

    def __init__(self) -> None:
        self._open: dict[str, list[Step]] = {}

    def add(self, step: Step) -> Episode | None:
        steps = self._open.get(step.robot, [])
        if steps and steps[0].episode != step.episode:
            steps = []
        if step.outcome is None:
            steps.append(step)
            self._open[step.robot] = steps
            return None
        self._open.pop(step.robot, None)
        is_whole = steps and step.index == len(steps) and _in_order(steps)
        return _episode(steps, step.outcome) if is_whole else None

    def unfinished(self) -> list[Episode]:
        """The episodes that are whole so far, and have not ended."""
        return [
            _episode(steps, Outcome.STOPPED) for steps in self._open.values() if _in_order(steps)
        ]


def _in_order(steps: list[Step]) -> bool:
    return all(step.index == index for index, step in enumerate(steps))


def _episode(steps: list[Step], outcome: Outcome) -> Episode:
    episode = Episode.of([step.transition for step in steps if step.transition], outcome)
    return replace(
        episode, rewards=np.array([step.reward for step in steps]), policy=steps[0].policy
    )
