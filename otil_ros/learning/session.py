"""Sets up a run, or takes one up again, for the command line and the learner node alike."""

from pathlib import Path

from otil_ros.demos.load import Demos
from otil_ros.errors import OtilError
from otil_ros.learning.agent import Agent
from otil_ros.learning.checkpoints import Checkpoint, begin
from otil_ros.learning.learner import Learner
from otil_ros.learning.plan import Plan
from otil_ros.policy.policy import Policy
from otil_ros.rewards.objective import Objective
from otil_ros.robot.overrides import split_overrides
from otil_ros.runs.run import Run
from otil_ros.sim.target import Target


def open_learner(
    target: Target, demos: Demos, folder: Path, plan: Plan, objective: Objective | None = None
) -> Learner:
    """All input is checked before the folder is touched."""
    reward, settings = split_overrides(plan.words)
    objective = objective or target.objective(demos, reward)
    agent = Agent(objective, target, plan, settings)
    first = _start_from(agent, Run(plan.start), plan.algo, target) if plan.start else None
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
    learner = Learner(agent, run, first)
    about["settings"]["period"] = agent.period
    run.update(about)
    return learner


def _start_from(agent: Agent, start: Run, algo: str, target: Target) -> Policy:
    """The critic comes too, if the same method trained it with the same clone."""
    if algo == "bc":
        raise OtilError("bc learns from the demos alone, so it has no policy to start from")
    policy, checkpoint = start.policy(), Checkpoint.read(start)
    policy.require(target.signature)
    if checkpoint and checkpoint.policy and start.about.get("algo") == algo:
        agent.take_up(checkpoint.policy, checkpoint.tensors, checkpoint.about["updates"])
        if policy.shares_clone(checkpoint.policy):
            agent.adopt(policy)
    else:
        begin(agent, policy)
    if checkpoint:
        agent.add_prior(checkpoint.episodes)
    return policy
