import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from otil_ros.demos.load import Demos
from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.learning.plan import Plan
from otil_ros.learning.selection import Selection
from otil_ros.learning.session import open_learner
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import Simulator, evaluate
from otil_ros.sim.target import GymTarget

SMALL = ["hidden=32", "batch=64", "clone_updates=300", "warm_up=100", "averaging=0.01"]


class Slide(gym.Env):
    """A point that should slide to 1 and stay there. It counts its steps."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, discrete=False, paid=True):
        self.action_space = gym.spaces.Discrete(3, start=-1) if discrete else gym.spaces.Box(-1, 1)
        self.paid, self.steps = paid, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = np.zeros(1)
        return self.x, {}

    def step(self, action):
        self.steps += 1
        self.x = self.x + 0.1 * action
        near = abs(self.x[0] - 1) < 0.25
        return self.x, float(near == self.paid), False, False, {"is_success": near == self.paid}


gym.register("Slide-v0", Slide, max_episode_steps=25, disable_env_checker=True)


def slide_demo(with_actions=True):
    actions = np.array([[1.0]] * 10 + [[0.0]] * 15)
    states = np.vstack([[0], 0.1 * actions.cumsum(axis=0)])
    return Demos([Episode(states[:-1], actions[:, : int(with_actions)], states[1:])])


def train(folder, steps, *words, demos=None, stop_at=None, **arguments):
    plan = {key: arguments.pop(key) for key in ("algo", "start", "device") if key in arguments}
    target = GymTarget("Slide-v0", arguments)
    learner = open_learner(
        target, demos or slide_demo(), folder, Plan(words=[*SMALL, *words], **plan)
    )
    with closing(learner), closing(learner.train(Simulator(target.env, 0), steps)) as progress:
        for taken in progress:
            if taken == stop_at:
                break
    return learner, target.env


@pytest.mark.parametrize(
    ("algo", "words", "discrete", "with_actions"),
    [
        ("pwil", ["clone=false"], False, True),
        ("pwil", ["clone=false", "subsample=3"], False, True),
        ("pwil", [], False, False),
        ("sqil", [], False, True),
        ("sqil", [], True, True),
        ("gail", ["clone=false"], False, True),
    ],
)
def test_each_method_learns_with_no_clone(tmp_path, algo, words, discrete, with_actions):
    learner, env = train(
        tmp_path, 5000, *words, algo=algo, demos=slide_demo(with_actions), discrete=discrete
    )
    assert env.unwrapped.steps == learner.taken == 5000
    first, last = (evaluate(env, learner.run.policy(which), 1, 0) for which in (0, -1))
    assert last.returns[0] >= 12 > first.returns[0]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize(
    ("algo", "discrete"), [("pwil", False), ("sqil", False), ("sqil", True), ("gail", False)]
)
def test_a_run_learns_on_a_gpu_and_moves_between_devices(tmp_path, algo, discrete):
    for device, steps in (("cuda", 3000), ("cpu", 3500), ("cuda", 5000)):
        learner, env = train(tmp_path / "run", steps, algo=algo, discrete=discrete, device=device)
    assert evaluate(env, learner.run.policy(), 1, 0).returns[0] >= 12
    tuned, _ = train(
        tmp_path / "tuned", 200, algo=algo, discrete=discrete, device="cuda", start=tmp_path / "run"
    )
    assert tuned.taken == 200


def test_a_discrete_clone_repeats_its_demo(tmp_path):
    learner, env = train(tmp_path, 0, "clone_updates=2000", algo="bc", discrete=True)
    assert evaluate(env, learner.run.policy(), 1, 0).episodes[0].next_states[-1] == pytest.approx(1)


def test_the_tasks_reward_and_success_change_nothing(tmp_path):
    first, second = (train(tmp_path / str(paid), 800, paid=paid)[0].run for paid in (True, False))
    assert [path.read_bytes() for path in first.policies + first.checkpoints[-1:]] == [
        path.read_bytes() for path in second.policies + second.checkpoints[-1:]
    ]


@pytest.mark.parametrize("algo", ["pwil", "sqil", "gail"])
def test_a_resumed_run_is_the_run_that_was_not_stopped(tmp_path, algo):
    whole, _ = train(tmp_path / "whole", 1500, algo=algo)
    train(tmp_path / "parts", 1500, algo=algo, stop_at=1300)
    kept = {path: path.read_bytes() for path in (tmp_path / "parts").rglob("*.safetensors")}
    resumed, env = train(tmp_path / "parts", 1500, algo=algo)
    assert (env.unwrapped.steps, resumed.relabelled) == (200, False)
    assert resumed.run.history == whole.run.history
    assert resumed.agent.candidate().to_bytes() == whole.agent.candidate().to_bytes()
    assert all(path.read_bytes() == data for path, data in kept.items())


def test_a_changed_reward_relabels_the_whole_buffer(tmp_path):
    before, _ = train(tmp_path, 300)
    after, _ = train(tmp_path, 300, "beta=0.1")
    old, new = (list(learner.agent._episodes) for learner in (before, after))
    assert (after.relabelled, len(new)) == (True, 12)
    for was, episode in zip(old, new, strict=True):
        assert (
            episode.rewards.tolist()
            == after.agent.objective.rewards(was).tolist()
            != was.rewards.tolist()
        )


def test_a_run_is_resumed_only_as_what_it_is_and_by_one_learner(tmp_path):
    train(tmp_path, 50)
    with pytest.raises(OtilError, match="another algo"):
        train(tmp_path, 100, algo="sqil")
    with Run(tmp_path).lock(), pytest.raises(OtilError, match="another process"):
        train(tmp_path, 100)
    with pytest.raises(OtilError, match="another size"):
        train(tmp_path, 100, "hidden=8")


def test_a_killed_command_carries_on(tmp_path):
    np.savez(
        tmp_path / "demo.npz",
        observations=np.random.default_rng(0).random((201, 3)),
        actions=np.zeros((200, 1)),
    )
    run = Run(tmp_path / "run")
    command = [sys.executable, "-m", "otil_ros", "train", "--env", "Pendulum-v1", "--steps", "3000"]
    command += ["--demos", tmp_path / "demo.npz", "--out", run.folder, "--set", "clone_updates=10"]
    with subprocess.Popen(command) as process:
        while not run.checkpoints and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert "Resuming at step" in subprocess.run(command, capture_output=True, text=True).stderr
    assert (
        sum(
            len(e)
            for path in run.checkpoints
            for e in Archive.from_bytes(path.read_bytes(), path).episodes
        )
        == 3000
    )
    assert sum(row["length"] for row in run.history) == 3000


def test_the_newest_policy_is_delivered_unless_it_is_measurably_worse():
    steady, noisy = Selection(), Selection()
    verdicts = [steady.judge([score]) for score in (100, 97, 90, 120, 110)]
    assert verdicts == [True, True, False, True, False]
    verdicts = [noisy.judge([mean - 10, mean, mean + 10]) for mean in (100, 90, 80)]
    assert verdicts == [True, True, False]


@pytest.mark.parametrize(
    ("before", "is_delivered"), [([90, 90, 90], False), ([100, 20, 100], True)]
)
def test_a_fall_counts_against_a_policy_unless_falls_are_common(before, is_delivered):
    selection = Selection()
    assert selection.judge(before)
    assert selection.judge([100, 100, 100])
    assert selection.judge([110, 110, 30]) == is_delivered


def test_a_guarded_clone_yields_only_to_a_better_policy_and_not_at_once():
    selection = Selection(guarded=True)
    selection.defend(100)
    selection.schedule(1000, 1000)
    assert selection.due == 9000
    verdicts = [selection.judge([score]) for score in (99, 104, 106, 103)]
    assert verdicts == [False, False, True, True]


def test_a_guarded_clone_that_falls_once_yields_to_a_steady_policy():
    selection = Selection(guarded=True)
    for score in (100, 100, 100, 100):
        selection.defend(score)
    assert not selection.judge([85, 85, 85])
    selection.defend(20)
    assert not selection.judge([85, 85, 20])
    assert selection.judge([85, 85, 85])


def test_the_demos_are_worth_more_than_whatever_the_policy_earns(tmp_path):
    labels = []
    for words in ([], ["clone=false"]):
        agent = train(tmp_path / str(len(labels)), 200, *words)[0].agent
        earned = np.mean([each.rewards for each in agent._episodes]) / agent.objective.alpha
        label = agent._replay.sample(32, demos=32).effects[:, -1].tolist()
        assert label == pytest.approx([earned + agent.settings.demo_lead * (1 - earned)] * 32)
        labels.append(label[0])
    assert 1 > labels[0] > labels[1] > 0.5


@pytest.mark.parametrize("algo", ["pwil", "bc"])
def test_fine_tuning_starts_from_the_delivered_policy_and_leaves_its_run_alone(tmp_path, algo):
    first, _ = train(tmp_path / "first", 600 * (algo != "bc"), algo=algo)
    kept = {path: path.read_bytes() for path in first.run.folder.rglob("*.*")}
    tuned, env = train(tmp_path / "tuned", 300, start=first.run.folder)
    assert tuned.run.policy(0).to_bytes() == first.run.policy().to_bytes()
    assert env.unwrapped.steps == 300
    assert {path: path.read_bytes() for path in first.run.folder.rglob("*.*")} == kept
    assert train(tmp_path / "tuned", 400, start=first.run.folder)[1].unwrapped.steps == 100
    with pytest.raises(OtilError, match="another robot"):
        train(tmp_path / "other", 100, start=first.run.folder, discrete=True)
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("algo", ["pwil", "sqil"])
def test_corrections_are_imitated_and_leave_the_reward_as_it_was(tmp_path, algo):
    """Left of the demo, a person always pushes further left, which the reward would never pay."""
    states = np.linspace(-1, -2, 26)[:, None]
    corrected = Episode(
        states[:-1], np.full((25, 1), -0.8), states[1:], corrections=np.ones(25, bool)
    )
    wishes = []
    for episode in (corrected, replace(corrected, corrections=None)):
        target, plan = GymTarget("Slide-v0"), Plan(algo, [*SMALL, "jitter=0"])
        learner = open_learner(target, slide_demo(), tmp_path / str(len(wishes)), plan)
        version = learner.agent.objective.fingerprint
        for taken in range(0, 1000, 25):
            scored = replace(episode, rewards=learner.agent.objective.rewards(episode))
            learner.agent.learn(scored, taken)
        wishes.append(learner.agent.candidate().act(np.array([-1.5]))[0])
        assert learner.agent.objective.fingerprint == version
        learner.close()
    assert wishes[0] < (-0.6 if algo == "pwil" else 0) < wishes[1]


def test_a_long_tasks_episodes_are_cut_short_and_every_step_is_counted(tmp_path):
    learner, env = train(tmp_path, 3500, max_episode_steps=900)
    clone, *lengths = ((row["trial"], row["length"]) for row in learner.run.history)
    assert clone == (True, 900)
    assert {(True, 300), (False, 150)} <= set(lengths)
    assert max(length for _, length in lengths) <= 600
    assert env.unwrapped.steps == learner.taken == 3500


def test_a_run_stopped_after_its_clones_first_episode_goes_on_as_it_would_have(tmp_path):
    whole, _ = train(tmp_path / "whole", 2400, max_episode_steps=603)
    train(tmp_path / "parts", 2400, max_episode_steps=603, stop_at=603)
    parts, _ = train(tmp_path / "parts", 2400, max_episode_steps=603)
    first, second = ([row["trial"] for row in each.run.history] for each in (whole, parts))
    assert first[:2] == [True, False]
    assert second == first


def test_a_given_setting_outranks_those_that_follow_from_the_method_and_the_task(tmp_path):
    def blur(name, steps, *words):
        learner, _ = train(tmp_path / name, 0, *words, algo="sqil", max_episode_steps=steps)
        return learner.agent.settings.blur

    assert blur("short", 25) > blur("long", 900) > blur("given", 900, "blur=0") == 0
