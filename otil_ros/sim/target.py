"""What is trained for: a described robot, or a registered Gymnasium task."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TransformAction

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.errors import OtilError
from otil_ros.rewards.objective import Objective
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot
from otil_ros.sim.pixels import make_task
from otil_ros.sim.rollout import Env
from otil_ros.vision.binding import encoder_bytes, with_encoder

if TYPE_CHECKING:
    from otil_ros.sim.env import SimEnv


@dataclass
class RobotTarget:
    layout: Layout
    fit: dict[str, Any] | None = None
    """What makes the simulator move as the recorded robot did."""

    @cached_property
    def env(self) -> "SimEnv":
        from otil_ros.sim.env import SimEnv  # The learner node needs no MuJoCo.

        return SimEnv(self.layout, self.fit)

    @property
    def practice(self) -> Env:
        """For the episodes that explore."""
        from otil_ros.sim.nudges import Nudged

        return Nudged(self.env)

    @property
    def signature(self) -> dict[str, Any]:
        return self.layout.signature

    @property
    def encoder(self) -> bytes | None:
        return encoder_bytes(self.layout)

    @property
    def limits(self) -> tuple[Floats, Floats]:
        return self.layout.low, self.layout.high

    @property
    def about(self) -> dict[str, Any]:
        fit = {"fit": self.fit} if self.fit else {}
        return {"robot": self.layout.robot.model_dump(exclude_none=True), **fit}

    def objective(self, demos: Demos, overrides: dict[str, Any]) -> Objective:
        return Objective(demos, overrides=overrides)


@dataclass
class GymTarget:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    encoder: bytes | None = None
    """For a task of images: `Demos.encoder`, or `Policy.encoder`."""

    def __post_init__(self) -> None:
        try:
            self.env: Env = make_task(self.name, self.arguments, self.encoder)
        except (gym.error.Error, ImportError, TypeError) as error:
            raise OtilError(f"--env {self.name}: {error}") from error
        self._choices = 0
        if isinstance(space := self.env.action_space, gym.spaces.Discrete):
            self._choices, self._first = int(space.n), int(space.start)
            one_hot = gym.spaces.Box(-1, 1, (self._choices,))
            self.env = TransformAction(self.env, lambda x: self._first + int(x.argmax()), one_hot)
        states, actions, spec = self.env.observation_space, self.env.action_space, self.env.spec
        if not (isinstance(actions, gym.spaces.Box) and isinstance(states, gym.spaces.Box)):
            raise OtilError(
                f"--env {self.name} has {states} and {actions}; they must be Box or Discrete"
            )
        if len(states.shape) != 1 or len(actions.shape) != 1:
            raise OtilError(
                f"--env {self.name}: its observations and actions must be vectors; "
                "images need demos that have images"
            )
        if not (spec and spec.max_episode_steps):
            raise OtilError(
                f"--env {self.name} has no time limit: give --env-arg max_episode_steps=N"
            )
        self._horizon, self._widths = spec.max_episode_steps, (states.shape[0], actions.shape[0])
        self.limits = actions.low.astype(np.float64), actions.high.astype(np.float64)
        self.about = {"env": self.name, "env_arguments": self.arguments}
        self.signature = {
            "env": self.name,
            "discrete": bool(self._choices),
            "state": [f"observation.{at}" for at in range(states.shape[0])],
            "action": [f"action.{at}" for at in range(actions.shape[0])],
        }

    @property
    def practice(self) -> Env:
        return self.env

    def objective(self, demos: Demos, overrides: dict[str, Any]) -> Objective:
        if self._choices and demos.widths[1] == 1:
            demos = replace(demos, episodes=[self._one_hot(each) for each in demos.episodes])
        demos.require(self._widths, f"{self.name} has")
        ends_early = all(episode.outcome == Outcome.SUCCESS for episode in demos.episodes)
        return Objective(demos, None if ends_early else self._horizon, overrides)

    def _one_hot(self, episode: Episode) -> Episode:
        actions = episode.actions == self._first + np.arange(self._choices)
        if not actions.any(axis=1).all():
            raise OtilError(f"{episode.name} has an action that {self.name} does not")
        return replace(episode, actions=actions.astype(np.float64))


Target = RobotTarget | GymTarget


def target_of(about: dict[str, Any], encoder: bytes | None = None) -> Target:
    """The target that a run was trained for, from its `about` and its policy's encoder."""
    if "env" in about:
        return GymTarget(about["env"], about["env_arguments"], encoder)
    robot = with_encoder(Robot.model_validate(about["robot"]), encoder)
    return RobotTarget(Layout(robot), about.get("fit"))
