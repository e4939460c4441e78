import signal

import numpy as np
import pytest
from support import save_npz

from otil_ros.demos.load import load_demos
from otil_ros.demos.objective import Objective
from otil_ros.policy.run import Run
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.sim.env import RobotEnv
from otil_ros.sim.operator import scripted_episode
from otil_ros.sim.rollout import evaluate


@pytest.fixture
def env():
    return RobotEnv(Layout(load_robot("push")))


@pytest.fixture
def demos(env, tmp_path):
    return save_npz(tmp_path / "demos.npz", [scripted_episode(env, seed)[0] for seed in range(4)])


def start_training(graph, demos, out, steps, algo="pwil"):
    graph.start("sim", "push", publish_clock=True, speed=6.0)
    graph.start("bridge", "push", use_sim_time=True)
    graph.start("reward", "push", demos=demos, use_sim_time=True)
    learner = graph.start("learner", "push", demos=demos, out=out, steps=steps, algo=algo)
    graph.insist("otil/arm")
    return learner


def keep_training(graph, done):
    """Arm again, as an operator would, if a busy machine makes the state late."""
    for _ in range(1000):
        if done():
            return
        graph.pause(0.3)
        if graph.diagnostics.get("bridge", {}).get("armed") == "False" and not done():
            graph.call("otil/arm")
    pytest.fail("training did not get there")


def test_training_through_topics_improves_the_policy(graph, env, demos, tmp_path):
    run = Run(tmp_path / "run")
    learner = start_training(graph, demos, run.folder, 5000)
    graph.processes.remove(learner)
    try:
        keep_training(graph, lambda: learner.popen.poll() is not None)
    finally:
        learner.close()
    assert learner.popen.returncode == 0, learner.log.read_text()
    assert "relabelled" not in learner.log.read_text()
    graph.says("bridge", "disarmed")

    objective = Objective(load_demos([demos], env.layout.robot))
    clone, policy = (evaluate(env, each, 30, 500) for each in (run.policy(0), run.policy()))
    before, after = (
        np.mean([objective.rewards(e).sum() for e in each.episodes]) for each in (clone, policy)
    )
    print(
        f"return {before:.0f} to {after:.0f}; success {clone.success_rate} to {policy.success_rate}"
    )
    assert after > 1.1 * before
    assert policy.success_rate > clone.success_rate


def test_an_interrupted_learner_keeps_its_experience(graph, demos, tmp_path):
    run = Run(tmp_path / "run")
    learner = start_training(graph, demos, run.folder, 10**6, algo="sqil")
    keep_training(graph, lambda: int(graph.diagnostics.get("learner", {}).get("steps", 0)))
    assert graph.end(learner, signal.SIGINT) == 0
    taken = run.history[-1]["steps"]
    assert int(run.checkpoints[-1].stem) == taken > 0
    graph.says("bridge", "disarmed")

    graph.start("learner", "push", demos=demos, out=run.folder, algo="sqil")
    graph.says("learner", "")
    assert int(graph.diagnostics["learner"]["steps"]) == taken
