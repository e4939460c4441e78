import signal
import subprocess
import sys
import time
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
import torch

from otil_ros.demos.episode import Episode
from otil_ros.demos.load import Demos
from otil_ros.errors import OtilError
from otil_ros.learning.checkpoint import Checkpoint
from otil_ros.learning.sac import SAC
from otil_ros.learning.selection import Selection
from otil_ros.learning.session import open_learner
from otil_ros.learning.settings import Settings
from otil_ros.policy.run import Run
from otil_ros.sim.problem import GymProblem
from otil_ros.sim.rollout import Simulator, evaluate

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


def train(folder, steps, *words, algo="pwil", demos=None, stop_at=None, **arguments):
    problem = GymProblem("Slide-v0", arguments)
    learner = open_learner(problem, demos or slide_demo(), folder, algo, [*SMALL, *words], 0, "cpu")
    with closing(learner), closing(learner.train(Simulator(problem.env, 0), steps)) as progress:
        for taken in progress:
            if taken == stop_at:
                break
    return learner, problem.env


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
    assert sum(len(e) for path in run.checkpoints for e in Checkpoint.read(path).episodes) == 3000
    assert sum(row["length"] for row in run.history) == 3000


def test_the_newest_policy_is_delivered_unless_it_is_measurably_worse():
    steady, noisy = Selection(), Selection()
    assert [steady.judge([score]) for score in (100, 97, 90, 120, 110)] == [
        True,
        True,
        False,
        True,
        False,
    ]
    assert [noisy.judge([mean - 10, mean, mean + 10]) for mean in (100, 90, 80)] == [
        True,
        True,
        False,
    ]


def test_the_soft_actors_gradient_matches_autograd():
    torch.manual_seed(0)
    sac = SAC(3, 2, Settings(hidden=8, temperature=0.3), "cpu")
    states = torch.randn(64, 3)
    sac.actor.weights[-2:] -= 1  # Keep the log deviations inside their clamp.
    outputs = sac.actor.forward(states)[0].clone().requires_grad_()
    torch.manual_seed(1)
    mean, log_std = outputs.chunk(2, dim=1)
    normal = torch.distributions.Normal(mean, log_std.exp())
    draws = mean + log_std.exp() * torch.randn_like(mean)
    density = (normal.log_prob(draws) - (1 - draws.tanh() ** 2).log()).sum(dim=1, keepdim=True)
    (0.3 * density - sac._critics.values(states, draws.tanh()).amin(dim=0)).mean().backward()
    sac.actor.backward(outputs.grad[None])
    expected = sac.actor.gradient.clone()

    torch.manual_seed(1)
    sac._update_actor(states)
    torch.testing.assert_close(sac.actor.gradient, expected)
