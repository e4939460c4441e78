"""Sets up a run, or takes one up again, for the command line and the learner node alike."""

from pathlib import Path

import numpy as np

from otil_ros.demos.episode import Episode
from otil_ros.demos.load import Demos
from otil_ros.demos.parcel import Parcel
from otil_ros.errors import OtilError
from otil_ros.learning.agent import Agent
from otil_ros.learning.learner import Learner
from otil_ros.learning.plan import Plan
from otil_ros.policy.run import Run
from otil_ros.robot.overrides import split_overrides
from otil_ros.sim.problem import Problem


def open_learner(problem: Problem, demos: Demos, folder: Path, plan: Plan) -> Learner:
    """All input is checked before the folder is touched."""
    reward, settings = split_overrides(plan.words)
    objective = problem.objective(demos, reward)
    agent = Agent(objective, problem.signature, problem.limits, plan, settings)
    if plan.start:
        _start_from(agent, Run(plan.start), plan.algo)
    identity = {
        "signature": problem.signature,
        "algo": plan.algo,
        "seed": plan.seed,
        "start": plan.start and str(plan.start.resolve()),
    }
    about = {
        **problem.about,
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
        parcel = Parcel.from_bytes(path.read_bytes(), path)
        tensors, episodes = parcel.tensors, episodes + parcel.episodes
    agent.start_from(start.policy(), tensors if start.about.get("algo") == algo else [], episodes)
