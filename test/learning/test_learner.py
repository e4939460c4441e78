import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from slide import slide_demo, train

from otil_ros.demos.load import Demos
from otil_ros.errors import OtilError
from otil_ros.learning.selection import Selection
from otil_ros.runs.run import Run


@pytest.mark.parametrize("algo", ["pwil", "sqil"])
def test_a_resumed_run_is_the_run_that_was_not_stopped(tmp_path, algo):
    whole, _ = train(tmp_path / "whole", 800, algo=algo)
    train(tmp_path / "parts", 800, algo=algo, stop_at=350)
    kept = {path: path.read_bytes() for path in (tmp_path / "parts").rglob("*.safetensors")}
    resumed, _ = train(tmp_path / "parts", 800, algo=algo)
    assert not resumed.relabelled
    assert resumed.run.history == whole.run.history
    assert resumed.agent.candidate().to_bytes() == whole.agent.candidate().to_bytes()
    assert (resumed.verdict, len(resumed.trials["clone"])) == (whole.verdict, 2)
    assert all(path.read_bytes() == data for path, data in kept.items())


def test_a_run_with_no_steps_stops_when_it_has_converged(tmp_path, monkeypatch):
    monkeypatch.setattr("otil_ros.learning.schedule.ROUND", 200)
    learner, _ = train(tmp_path, None)
    assert learner.selection.has_converged
    assert learner.taken < 3000
    assert train(tmp_path, None)[0].taken == learner.taken


def test_a_changed_reward_relabels_the_whole_buffer(tmp_path):
    before, _ = train(tmp_path, 300)
    after, _ = train(tmp_path, 300, "beta=0.1")
    old, new = (list(learner.agent._episodes) for learner in (before, after))
    assert (after.relabelled, len(new)) == (True, 12)
    expected = [after.agent.objective.rewards(each).tolist() for each in old]
    assert [each.rewards.tolist() for each in new] == expected
    assert [each.rewards.tolist() for each in old] != expected


def test_new_demos_are_cloned_and_the_experience_is_kept(tmp_path):
    before, _ = train(tmp_path, 100)
    demo = slide_demo().episodes[0]
    after, _ = train(tmp_path, 100, demos=Demos([demo, demo[3:]]))
    assert not after.agent.candidate().shares_clone(before.agent.candidate())
    assert sum(map(len, after.agent._episodes)) == 100


def test_a_run_is_resumed_only_as_what_it_is_and_by_one_learner(tmp_path):
    train(tmp_path, 50)
    with pytest.raises(OtilError, match="another algo"):
        train(tmp_path, 100, algo="sqil")
    with Run(tmp_path).lock(), pytest.raises(OtilError, match="another process"):
        train(tmp_path, 100)
    with pytest.raises(OtilError, match="another size"):
        train(tmp_path, 100, "hidden=8")


def test_a_killed_command_carries_on(tmp_path):
    observations = np.random.default_rng(0).random((201, 3))
    np.savez(tmp_path / "demo.npz", observations=observations, actions=np.zeros((200, 1)))
    run = Run(tmp_path / "run")
    command = [sys.executable, "-m", "otil_ros", "train", "--env", "Pendulum-v1", "--steps", "3000"]
    command += ["--demos", tmp_path / "demo.npz", "--out", run.folder]
    command += ["--set", "updates_per_step=0.2"]
    with subprocess.Popen(command) as process:
        while not run.checkpoints and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert "Resuming at step" in subprocess.run(command, capture_output=True, text=True).stderr
    assert sum(len(e) for archive in run.archives() for e in archive.episodes) == 3000
    assert sum(row["length"] for row in run.history) == 3000


def judge(selection, as_demos, paid=0.5):
    return selection.judge(0, [True] * as_demos + [False] * (50 - as_demos), [paid] * 50)


def test_the_newest_policy_is_delivered_unless_it_is_measurably_worse():
    selection = Selection()
    verdicts = [judge(selection, count) for count in (30, 40, 39, 30, 50, 45)]
    assert verdicts == [True, True, True, False, True, False]


def test_the_clone_yields_only_to_a_measurably_better_policy():
    selection = Selection()
    assert [judge(selection, count) for count in (30, 30, 33, 38)] == [True, False, False, True]


def test_a_policy_that_finishes_less_often_than_the_clone_is_not_delivered_for_its_return():
    selection = Selection()
    assert judge(selection, 45, 0.2)
    assert not judge(selection, 40, 0.9)


@pytest.mark.parametrize(
    ("counts", "has_converged"),
    [
        ([50, 50, 50], False),
        ([20, 50, 49, 50], True),
        ([20, 50, 45, 50], False),
        ([20, 40, 39, 38, 39, 37, 39, 38], True),
    ],
)
def test_a_run_has_converged_when_it_is_done_or_gets_no_better(counts, has_converged):
    selection = Selection()
    for count in counts:
        judge(selection, count)
    assert selection.has_converged == has_converged


@pytest.mark.parametrize("algo", ["pwil", "bc"])
def test_fine_tuning_starts_from_the_delivered_policy_and_leaves_its_run_alone(tmp_path, algo):
    first, _ = train(tmp_path / "first", 300 * (algo != "bc"), algo=algo)
    kept = {path: path.read_bytes() for path in first.run.folder.rglob("*.*")}
    tuned, _ = train(tmp_path / "tuned", 200, start=first.run.folder)
    assert tuned.run.policy(0).to_bytes() == first.run.policy().to_bytes()
    assert {path: path.read_bytes() for path in first.run.folder.rglob("*.*")} == kept
    longer, _ = train(tmp_path / "tuned", 300, start=first.run.folder)
    assert sum(row["length"] for row in longer.run.history) == 300
    with pytest.raises(OtilError, match="another robot"):
        train(tmp_path / "other", 100, start=first.run.folder, discrete=True)
    assert not (tmp_path / "other").exists()


def test_practice_cuts_exploring_episodes_short_and_no_trial(tmp_path):
    learner, _ = train(tmp_path, 900, "practice=10", "updates_per_step=0.1", max_episode_steps=100)
    lengths = {(row["trial"], row["length"]) for row in learner.run.history}
    assert (True, 100) in lengths
    assert max(length for is_trial, length in lengths if not is_trial) <= 60
