"""Sets up a run, or takes one up again, for the command line and the learner node alike."""

from collections.abc import Iterable
from pathlib import Path

from otil_ros.demos.load import Demos
from otil_ros.learning.agent import Agent
from otil_ros.learning.learner import Learner
from otil_ros.policy.run import Run
from otil_ros.robot.overrides import split_overrides
from otil_ros.sim.problem import Problem


def open_learner(
    problem: Problem,
    demos: Demos,
    folder: Path,
    algo: str,
    overrides: Iterable[str],
    seed: int,
    device: str,
) -> Learner:
    """All input is checked before the folder is touched."""
    reward, settings = split_overrides(overrides)
    objective = problem.objective(demos, reward)
    agent = Agent(objective, problem.signature, problem.limits, algo, settings, seed, device)
    identity = {"signature": problem.signature, "algo": algo, "seed": seed}
    about = {
        **problem.about,
        "demos": [demo.name for demo in demos.episodes],
        "reward": objective.settings.model_dump() | {"beta": objective.beta},
        "settings": agent.settings.model_dump(),
    }
    run = (
        Run.create(folder, identity | about) if algo == "bc" else Run.open(folder, identity, about)
    )
    return Learner(agent, run)
