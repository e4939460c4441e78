"""A method's networks and replay buffer: episodes go in, and policies come out."""

import math
from collections import deque
from dataclasses import replace
from itertools import chain, islice
from statistics import fmean
from typing import Any

import numpy as np
import torch

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.learning.methods import METHODS
from otil_ros.learning.plan import Plan
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings, has_short_steps, suited_to
from otil_ros.learning.soft_q import SoftQ
from otil_ros.learning.teacher import lessons
from otil_ros.learning.units import fit_units
from otil_ros.policy.policy import Head, Layers, Policy, Units
from otil_ros.rewards.objective import Objective
from otil_ros.robot.file import validated

LATEST = 3000  # The steps whose rewards tell what the policy earns.


class Agent:
    """`limits` are the lowest and highest command, and may be infinite."""

    def __init__(
        self,
        objective: Objective,
        signature: dict[str, Any],
        limits: tuple[Floats, Floats],
        plan: Plan,
        overrides: dict[str, Any],
    ) -> None:
        algo, seed, device = plan.algo, plan.seed, plan.device
        if algo not in METHODS:
            raise OtilError(f"there is no method {algo!r}; there are {', '.join(METHODS)}")
        if not signature["action"]:
            raise OtilError("the robot file has no `action`, so there is nothing to learn")
        if not objective.has_actions and algo != "pwil":
            raise OtilError(f"{algo} needs demos with actions; only pwil learns from states alone")
        method = METHODS[algo]
        chosen = suited_to(objective, plan.start is not None) | method.settings
        chosen |= (method.for_short_steps if has_short_steps(objective) else {}) | overrides
        if signature.get("discrete"):  # There is nothing between two such actions.
            chosen |= {"blur": 0}
        if objective.state_only:
            chosen |= {"clone": False, "fill_buffer": False}
        self.settings = validated(
            Settings, chosen | ({"clone": True} if algo == "bc" else {}), "a setting"
        )
        _require_device(device)
        torch.set_num_threads(1)  # The networks are too small to gain from more.
        torch.manual_seed(seed)
        self.objective, self._signature = objective, signature
        self._seed, self._device = seed, device
        self._units = fit_units(objective, *limits)
        updates = SoftQ if signature.get("discrete") else method.updates
        self._updates = updates(
            len(signature["state"]), len(signature["action"]), self.settings, device
        )
        self._labels = method.labels(objective, self._units, self.settings, device)
        self._episodes: deque[Episode] = deque()
        self._prior: list[Episode] = []
        self._held = 0
        rate = signature.get("rate")
        self._smoothing = math.exp(-1 / (rate * self.settings.noise_seconds)) if rate else 0.0

    def _labelled_demos(self) -> list[tuple[Episode, Floats]]:
        newest = chain(reversed(self._episodes), reversed(self._prior))
        rewards = chain.from_iterable(each.rewards for each in newest if each.rewards is not None)
        earned = fmean(list(islice(rewards, LATEST)) or [0]) / self.objective.alpha
        shown = self.objective.demos if self.objective.has_actions else []
        return [(demo, self._labels.demo(demo, earned)) for demo in shown]

    def _relabel(self) -> None:
        demos = self._labelled_demos()
        self._replay = Replay(demos, self._units, self.settings, self._device, self._lessons)
        for episode in self._prior:
            self._replay.add(episode, self._labels.experience(episode))
        self._replay.close_prior()
        for episode in self._episodes:
            self._replay.add(episode, self._labels.experience(episode))

    def _keep(self, episode: Episode) -> None:
        self._episodes.append(episode)
        self._held += len(episode)
        while self._held - len(self._episodes[0]) >= self.settings.buffer:
            self._held -= len(self._episodes.popleft())

    def _prepare(self, units: Units) -> Floats:
        """Fill the buffer in these units. Returns the change of the state at each demo's step."""
        self._units = self._labels.units = units
        demos, self._lessons = self.objective.demos, None
        states = np.vstack([units.inputs(demo.states) for demo in demos])
        if self.settings.clone and not self._signature.get("discrete"):
            actions = np.vstack([units.actions(demo.actions, demo.states) for demo in demos])
            self._lessons = lessons(states, np.clip(actions, -1, 1), self.settings, self._seed)
        self._relabel()
        return np.vstack([units.inputs(demo.next_states) for demo in demos]) - states

    def start(self) -> None:
        """Learn what can be learned before any experience."""
        self._updates.prepare(self._prepare(self._units))
        if self.settings.clone:
            with torch.inference_mode():
                self._updates.clone(self._replay)

    def start_from(self, policy: Policy, arrays: list[np.ndarray], prior: list[Episode]) -> None:
        """Take on a trained policy, its run's experience, and its other networks if given."""
        policy.require(self._signature)
        if not policy.normalised or len(policy.layers[0][1]) != self.settings.hidden:
            raise OtilError(
                "the policy's network has another size: fine-tune with its own `hidden`"
            )
        held = np.cumsum([len(episode) for episode in reversed(prior)])
        newest = prior[len(prior) - int((held <= self.settings.buffer / 2).sum()) :]
        self._prior = [replace(each, rewards=self.objective.rewards(each)) for each in newest]
        if arrays:
            self.restore(policy.units, arrays, [])
        else:
            self._updates.prepare(self._prepare(policy.units))
        for network in (self._updates.actor, self._updates.average):
            network.load(policy.layers)

    def learn(self, episode: Episode, before: int) -> None:
        """Store an episode that came after `before` steps, and update for each of its own."""
        torch.manual_seed(self._seed * 2**32 + before)  # So a resumed run draws what it would have.
        after, rounds = before + len(episode), self.settings.updates_per_step
        self._keep(episode)
        self._replay.add(episode, self._labels.experience(episode))
        if self._labels.learn(self._replay, before, after):
            self._relabel()
        else:
            self._replay.relabel_demos(self._labelled_demos())
        with torch.inference_mode():
            for count in range(before * rounds, after * rounds):
                self._updates.update(self._replay.batch(), count + 1)

    def exploring(self) -> Policy:
        head = self._updates.exploring_head
        noise = self.settings.noise if head == "tanh" else 0.0
        return replace(
            self._policy(self._updates.exploring(), head), noise=noise, smoothing=self._smoothing
        )

    def candidate(self) -> Policy:
        return self._policy(self._updates.delivered(), self._updates.delivered_head)

    def _policy(self, layers: Layers, head: Head) -> Policy:
        return Policy(self._signature, self._units, layers, head, normalised=True)

    def on_trial(self, policy: Policy) -> Policy:
        return replace(policy, noise=self.settings.trial_noise, smoothing=self._smoothing)

    def _tensors(self) -> list[torch.Tensor]:
        return [*self._updates.tensors(), *self._labels.tensors()]

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"{at:03d}": tensor.cpu().numpy() for at, tensor in enumerate(self._tensors())}

    def restore(self, units: Units, arrays: list[np.ndarray], episodes: list[Episode]) -> None:
        """Take up a checkpoint's networks, in the units that they were trained in."""
        if [array.shape for array in arrays] != [tensor.shape for tensor in self._tensors()]:
            raise OtilError("the run's networks have another size: resume with its own `hidden`")
        for tensor, array in zip(self._tensors(), arrays, strict=True):
            tensor.copy_(torch.tensor(array))
        for episode in episodes:
            self._keep(episode)
        self._prepare(units)


def _require_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        problem = str(error).splitlines()[0]
        raise OtilError(f"the device {device!r} cannot be used: {problem}") from error
