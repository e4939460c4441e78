"""A method's networks and replay buffer: episodes go in, and policies come out."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.learning.choosing import Choosing
from otil_ros.learning.cloning import fit_choices, fit_clone
from otil_ros.learning.decisions import Decisions
from otil_ros.learning.methods import METHODS
from otil_ros.learning.plan import Plan
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings
from otil_ros.learning.soft_q import SoftQ
from otil_ros.learning.td3 import TD3
from otil_ros.learning.units import fit_period, fit_units
from otil_ros.policy.flow import Flow
from otil_ros.policy.policy import Policy
from otil_ros.rewards.objective import Objective
from otil_ros.robot.file import validated
from otil_ros.sim.target import Target

LATEST = 15  # The episodes whose rewards tell what the policy earns.

Tensors = dict[str, np.ndarray]


class Agent:
    """Call `start` or `take_up` before anything else."""

    def __init__(
        self, objective: Objective, target: Target, plan: Plan, overrides: dict[str, Any]
    ) -> None:
        algo, signature = plan.algo, target.signature
        if algo not in METHODS:
            raise OtilError(f"there is no method {algo!r}; there are {', '.join(METHODS)}")
        if not signature["action"]:
            raise OtilError("the robot file has no `action`, so there is nothing to learn")
        if not objective.has_actions and algo != "pwil":
            raise OtilError(f"{algo} needs demos with actions; only pwil learns from states alone")
        self._method, self._is_discrete = METHODS[algo], bool(signature.get("discrete"))
        chosen = self._method.settings | overrides | ({"clone": True} if algo == "bc" else {})
        if self._is_discrete:  # There is nothing between two such actions.
            chosen |= {"blur": 0, "period": 1}
        if not objective.has_actions:
            chosen |= {"clone": False, "fill_buffer": False}
        self.settings = validated(Settings, chosen, "a setting")
        _require_device(plan.device)
        torch.set_num_threads(1)  # The networks are too small to gain from more.
        self.objective, self._target = objective, target
        self._seed, self._device = plan.seed, plan.device
        self._episodes: deque[Episode] = deque()
        self._prior: list[Episode] = []
        self._held = self.updates = 0

    @property
    def period(self) -> int:
        return self._base.period

    def _reseed(self, *keys: int) -> None:
        """torch keeps 32 bits of a seed, so all that should matter is hashed into them."""
        torch.manual_seed(int(np.random.SeedSequence([self._seed, *keys]).generate_state(1)[0]))

    def start(self) -> None:
        """Learn what can be learned before any experience."""
        self._reseed()
        settings, objective = self.settings, self.objective
        period = settings.period or fit_period(objective)
        units = fit_units(objective, *self._target.limits, period)
        base = Policy(self._target.signature, units, period=period)
        if settings.clone and not self._is_discrete:
            clone, period = fit_clone(objective, units, period, settings, self._device)
            base = replace(base, clone=clone, period=period)
        self._build(base)
        if settings.clone and self._is_discrete:
            fit_choices(self._updates.actor, objective.recorded, units, settings, self._device)
            self._updates.average.follow(self._updates.actor.network, 1.0)

    def take_up(self, policy: Policy, tensors: Tensors, updates: int) -> None:
        """Go on from a policy's clone and units, and the other networks that were trained with it.

        With no such networks, only its actor is kept.
        """
        policy.require(self._target.signature)
        self._reseed()
        self._build(replace(policy, actor=None, noise=0.0))
        ours = self._tensors()
        if tensors and {k: v.shape for k, v in ours.items()} != {
            k: v.shape for k, v in tensors.items()
        }:
            raise OtilError("the run's networks have another size: go on with its own `hidden`")
        for name, array in tensors.items():
            ours[name].copy_(torch.tensor(array))
        self.updates = updates if tensors else 0
        if not tensors:
            self.adopt(policy)

    def adopt(self, policy: Policy) -> None:
        """Make the actor that of a policy, if it is of this method's shape."""
        if policy.actor and self._updates.average.fits(policy.actor):
            self._updates.actor.network.load(policy.actor)
            self._updates.average.load(policy.actor)

    def _build(self, base: Policy) -> None:
        layout, settings = self.objective.layout, self.settings
        robot = layout.robot.model_dump(exclude_none=True) if layout else None
        self._base = base = replace(base, robot=robot, encoder=self._target.encoder)
        updates = SoftQ if self._is_discrete else self._method.updates
        if updates is TD3 and isinstance(base.clone, Flow):
            updates = Choosing
        self._updates = updates(base, settings, self._device)
        self._labels = self._method.labels(self.objective, base.units, settings, self._device)
        shown = self.objective.demos if self.objective.has_actions else []
        self._demos = [(self._decide(d), self.objective.finished(d).astype(float)) for d in shown]
        self._replay: Replay | None = None

    def _decide(self, episode: Episode) -> Decisions:
        return Decisions.of(episode, self._base, self.objective.horizon)

    def add_prior(self, episodes: list[Episode]) -> None:
        """Take on the newest experience of another run."""
        held = np.cumsum([len(episode) for episode in reversed(episodes)])
        newest = episodes[len(episodes) - int((held <= self.settings.buffer / 2).sum()) :]
        self._prior = [replace(each, rewards=self.objective.rewards(each)) for each in newest]
        self._replay = None

    def add(self, episode: Episode) -> None:
        """Store an episode that has its rewards."""
        self._episodes.append(episode)
        self._held += len(episode)
        while self._held - len(self._episodes[0]) >= self.settings.buffer:
            self._held -= len(self._episodes.popleft())
        if self._replay:
            self._store(self._replay, episode)

    def _store(self, replay: Replay, episode: Episode) -> None:
        decisions = self._decide(episode)
        replay.add(decisions, self._labels.experience(episode, decisions))

    def _label_demos(self, replay: Replay) -> None:
        latest = [*self._prior, *self._episodes][-LATEST:]
        paid = np.concatenate([each.rewards for each in latest if each.rewards is not None])
        earned = float(paid.mean()) / self.objective.alpha
        replay.set_demos([(d, self._labels.demo(d, done, earned)) for d, done in self._demos])

    def _fill(self) -> Replay:
        units, shown = self._base.units, sum(len(done) for _, done in self._demos)
        replay = Replay(shown, units.width + 1, len(units.span), self.settings, self._device)
        self._label_demos(replay)
        for episode in self._prior:
            self._store(replay, episode)
        replay.close_prior()
        for episode in self._episodes:
            self._store(replay, episode)
        return replay

    def learn(self, count: int) -> None:
        """Take `count` updates."""
        if not (count and self._episodes):
            return
        before, self.updates = self.updates, self.updates + count
        self._reseed(1, before)  # So a resumed run draws what it would have.
        replay = self._replay or self._fill()
        if self._labels.learn(replay, before, self.updates):
            replay = self._fill()
        else:
            self._label_demos(replay)
        self._replay = replay
        for number in range(before, self.updates):
            self._updates.update(replay.batch(), number + 1)

    def _choosing(self) -> Policy:
        chooser = self._updates.chooser() if self.updates > self.settings.warm_up else None
        return replace(self._base, chooser=chooser or self._base.chooser)

    def exploring(self) -> Policy:
        head, settings = self._updates.exploring_head, self.settings
        actor, noise = self._updates.exploring(), settings.noise * (head == "tanh")
        memory = settings.noise_memory * (head == "tanh")
        return replace(self._choosing(), actor=actor, head=head, noise=noise, smoothing=memory)

    def candidate(self) -> Policy:
        actor, head = self._updates.delivered(), self._updates.delivered_head
        return replace(self._choosing(), actor=actor, head=head, smoothing=0.0)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return self._updates.tensors() | self._labels.tensors()

    def arrays(self) -> Tensors:
        return {name: each.numpy(force=True).copy() for name, each in self._tensors().items()}


def _require_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise OtilError(f"the device {device!r} cannot be used: {cause}") from error
