"""What a run needs to go on: its experience, and the learner's networks."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode
from otil_ros.learning.agent import Agent, Tensors
from otil_ros.policy.policy import Policy
from otil_ros.rewards.objective import Objective
from otil_ros.runs.run import Run


@dataclass(frozen=True)
class Checkpoint:
    """The last whole checkpoint of a run, with the episodes of all."""

    about: dict[str, Any]
    episodes: list[Episode]
    fingerprints: set[str]
    """Of the rewards that the episodes were paid by."""
    policy: Policy | None
    """The newest, whose clone and units the tensors go with. Format 2 keeps neither."""
    tensors: Tensors

    @classmethod
    def read(cls, run: Run) -> "Checkpoint | None":
        last, episodes, fingerprints = None, [], set()
        for last in run.archives():
            episodes += last.episodes
            fingerprints.add(last.about["reward_fingerprint"])
        if last is None:
            return None
        tensors = dict(last.tensors)
        policy = Policy.from_bytes(tensors.pop("policy").tobytes()) if tensors else None
        return cls(last.about, episodes, fingerprints, policy, tensors)

    @staticmethod
    def write(run: Run, agent: Agent, about: dict[str, Any], episodes: list[Episode]) -> None:
        about = about | {
            "updates": agent.updates,
            "reward_fingerprint": agent.objective.fingerprint,
            "demos_fingerprint": demos_fingerprint(agent.objective),
        }
        policy = np.frombuffer(replace(agent.candidate(), encoder=None).to_bytes(), np.uint8)
        archive = Archive(about, episodes, agent.arrays() | {"policy": policy})
        run.save_checkpoint(archive, about["steps"])


def demos_fingerprint(objective: Objective) -> str:
    data = b"".join(demo.atoms.astype(np.float32).tobytes() for demo in objective.recorded)
    return hashlib.sha256(data).hexdigest()[:16]


def begin(agent: Agent, policy: Policy) -> None:
    """Go on from a policy; or clone the demos, if the method needs a clone that it lacks."""
    if agent.settings.clone and not (policy.clone or policy.signature.get("discrete")):
        agent.start()
    else:
        agent.take_up(policy, {}, 0)
