import resource
import signal

import numpy as np
import pytest
from live import episode_in
from std_msgs.msg import UInt8MultiArray
from support import save_npz

from otil_ros.cli.main import main
from otil_ros.episodes.archive import Archive
from otil_ros.learning.checkpoints import Checkpoint
from otil_ros.runs.run import Run
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode


@pytest.fixture
def env():
    return SimEnv("push")


@pytest.fixture
def demos(env, tmp_path):
    return save_npz(tmp_path / "demos.npz", [scripted_episode(env, seed)[0] for seed in range(6)])


def start_training(graph, demos, out, steps, **settings):
    graph.start("sim", "push", publish_clock=True, speed=8.0)
    graph.start("bridge", "push", use_sim_time=True)
    graph.start("reward", "push", demos=demos, use_sim_time=True)
    learner = graph.start("learner", "push", demos=demos, out=out, steps=steps, **settings)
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


def test_the_robot_drives_with_what_is_learned_through_topics(graph, demos, tmp_path):
    run = Run(tmp_path / "run")
    learner = start_training(graph, demos, run.folder, 960, set="warm_up=50 updates_per_step=1")
    graph.processes.remove(learner)
    try:
        keep_training(graph, lambda: learner.popen.poll() is not None)
    finally:
        learner.close()
    assert learner.popen.returncode == 0, learner.log.read_text()
    graph.says("bridge", "disarmed")

    episodes = [episode for archive in run.archives() for episode in archive.episodes]
    assert sum(map(len, episodes)) == run.history[-1]["steps"] >= 960
    assert len({episode.policy for episode in episodes}) >= 3
    assert {row["trial"] for row in run.history} == {True, False}
    newest = Checkpoint.read(run).policy
    assert np.abs(newest.actor.layers[-1][0]).max() > 0  # The clone's correction starts at zero.
    assert "trials ended as the demos do" in learner.log.read_text()


def test_faults_of_the_learner_and_the_reward_node_lose_no_episode(graph, demos, tmp_path):
    run = Run(tmp_path / "run")
    ended = graph.collect(UInt8MultiArray, "otil/episode", episode_in)
    learner = start_training(graph, demos, run.folder, 10**6, set="updates_per_step=1")

    def after(more):
        count = len(ended) + more
        keep_training(graph, lambda: len(ended) >= count)

    def restart():
        return graph.start("learner", "push", demos=demos, out=run.folder, set="updates_per_step=1")

    after(1)
    graph.end(graph.processes[2], signal.SIGKILL)  # The reward node.
    after(2)
    graph.end(learner, signal.SIGKILL)
    keep_training(graph, lambda: "the learner" in graph.diagnostics["bridge"]["message"])
    count = len(ended)
    graph.pause(1.5)
    assert len(ended) == count
    learner = restart()
    graph.says("learner", "")
    resource.prlimit(learner.popen.pid, resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
    graph.processes.remove(learner)
    try:
        keep_training(graph, lambda: learner.popen.poll() is not None)
    finally:
        learner.close()
    assert "error: " in learner.log.read_text()
    assert "Traceback" not in learner.log.read_text()
    graph.insist("otil/disarm")
    graph.pause(0.5)
    learner, steps = restart(), sum(map(len, ended))
    graph.says("learner", "")
    graph.wait(lambda: graph.diagnostics["learner"]["steps"] == str(steps), "the missed episodes")
    assert graph.end(learner, signal.SIGINT) == 0
    stored = [
        e for path in run.checkpoints for e in Archive.from_bytes(path.read_bytes(), 0).episodes
    ]
    assert {e.name: e.actions.tolist() for e in stored} == {
        e.name: e.actions.tolist() for e in ended
    }
    assert (len(stored), run.history[-1]["steps"]) == (len(ended), steps)


def test_two_robots_fine_tune_one_policy(graph, env, demos, tmp_path):
    main(
        [
            "train",
            "--robot",
            "push",
            "--demos",
            str(demos),
            "--algo",
            "bc",
            "--out",
            str(tmp_path / "bc"),
        ]
    )
    for side in ("left", "right"):
        graph.start("sim", "push", namespace=side)
        graph.start("bridge", "push", namespace=side)
    run = Run(tmp_path / "run")
    learner = graph.start(
        "learner", "push", demos=demos, out=run.folder, policy=tmp_path / "bc", robots="left, right"
    )
    graph.wait(lambda: "learner" in graph.diagnostics, "the learner", 200)

    def both_have_sent():
        """A stall during a reset disarms a bridge, so arm again as an operator would."""
        for side in ("left", "right"):
            graph.call(f"{side}/otil/arm")
        graph.pause(0.3)
        return len({path.name[:8] for path in run.folder.glob("received/*s")}) == 2

    graph.wait(both_have_sent, "both robots")
    assert graph.end(learner) == 0
    assert run.policy(0).to_bytes() == Run(tmp_path / "bc").policy().to_bytes()
    assert sum(row["length"] for row in run.history) > 0
    assert (run.folder / "report.html").is_file()
