"""Sets up a run, or takes one up again, for the command line and the learner node alike."""

from pathlib import Path

import numpy as np

from otil_ros.demos.load import Demos
from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.learning.agent import Agent
from otil_ros.learning.learner import Learner
from otil_ros.learning.plan import Plan
from otil_ros.robot.overrides import split_overrides
from otil_ros.runs.run import Run
from otil_ros.sim.target import Target


def open_learner(target: Target, demos: Demos, folder: Path, plan: Plan) -> Learner:
    """All input is checked before the folder is touched."""
    reward, settings = split_overrides(plan.words)
    objective = target.objective(demos, reward)
    agent = Agent(objective, target.signature, target.limits, plan, settings)
    if plan.start:
        _start_from(agent, Run(plan.start), plan.algo)
    identity = {
        "signature": target.signature,
        "algo": plan.algo,
        "seed": plan.seed,
        "start": plan.start and str(plan.start.resolve()),
    }
    about = {
        **target.about,
        "demos": [demo.name for demo in demos.episodes],
        "reward": objective.settings.model_dump() | {"beta": objective.beta},
        "settings": agent.settings.model_dump(),
    }
    is_new = plan.algo == "bc"
    run = Run.create(folder, identity | about) if is_new else Run.open(folder, identity, about)
    learner = Learner(agent, run, has_started=plan.start is not None)
    run.update(about)
    return learner


def _start_from(agent: Agent, start: Run, algo: str) -> None:
    """The critic comes too, if the same method trained it."""
    if algo == "bc":
        raise OtilError("bc learns from the demos alone, so it has no policy to start from")
    tensors: list[np.ndarray] = []
    episodes: list[Episode] = []
    for path in start.checkpoints:
        archive = Archive.from_bytes(path.read_bytes(), path)
        tensors, episodes = (
            [v for _, v in sorted(archive.tensors.items())],
            episodes + archive.episodes,
        )
    agent.start_from(start.policy(), tensors if start.about.get("algo") == algo else [], episodes)
