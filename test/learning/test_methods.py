from dataclasses import replace

import numpy as np
import pytest
import torch
from slide import SMALL, slide_demo, train
from support import ARM, layout_of, ramp

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.learning.plan import Plan
from otil_ros.learning.session import open_learner
from otil_ros.policy.player import Player
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import GymTarget, RobotTarget


@pytest.mark.parametrize(
    ("algo", "words", "discrete", "with_actions"),
    [
        ("pwil", ["clone=false"], False, True),
        ("pwil", ["clone=false", "order=false", "subsample=3"], False, True),
        ("pwil", [], False, False),
        ("sqil", [], False, True),
        ("sqil", [], True, True),
        ("gail", ["clone=false"], False, True),
    ],
)
def test_each_method_learns_with_no_clone(tmp_path, algo, words, discrete, with_actions):
    learner, env = train(
        tmp_path, 2000, *words, algo=algo, demos=slide_demo(with_actions), discrete=discrete
    )
    assert learner.taken == 2000
    first, last = (evaluate(env, learner.run.policy(which), 1, 0) for which in (0, -1))
    assert last.returns[0] >= 12 > first.returns[0]


def test_pwil_mends_a_clone_that_fails_and_says_so(tmp_path):
    learner, env = train(tmp_path, 2000, drift=0.04)
    clone, policy = (evaluate(env, learner.run.policy(which), 1, 0) for which in (0, -1))
    assert (clone.successes, policy.successes) == ([False], [True])
    first, chosen = (learner.selection.trials[at] for at in (0, learner.selection.delivered))
    assert (first.as_demos, chosen.as_demos) == (0, chosen.episodes)
    assert learner.verdict == f"{chosen.episodes} of {chosen.episodes} trials ended as the demos do"


def test_a_termination_is_a_success_only_where_the_demos_end(tmp_path):
    demos = Demos([replace(slide_demo().episodes[0][:10], outcome=Outcome.SUCCESS)])
    outcomes = [
        train(tmp_path / str(drift), 60, demos=demos, walls=True, drift=drift)[0].run.history[0]
        for drift in (0.0, -0.3)
    ]
    assert [row["outcome"] for row in outcomes] == ["success", "failure"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize(
    ("algo", "discrete"), [("pwil", False), ("sqil", False), ("sqil", True), ("gail", False)]
)
def test_a_run_learns_on_a_gpu_and_moves_between_devices(tmp_path, algo, discrete):
    for device, steps in (("cuda", 2000), ("cpu", 2500), ("cuda", 3500)):
        learner, env = train(tmp_path / "run", steps, algo=algo, discrete=discrete, device=device)
    assert evaluate(env, learner.run.policy(), 1, 0).returns[0] >= 12


def test_a_discrete_clone_repeats_its_demo(tmp_path):
    learner, env = train(tmp_path, 0, "clone_updates=1000", algo="bc", discrete=True)
    assert evaluate(env, learner.run.policy(), 1, 0).episodes[0].next_states[-1] == pytest.approx(1)


def test_the_tasks_reward_and_success_change_nothing(tmp_path):
    first, second = (train(tmp_path / str(paid), 500, paid=paid)[0].run for paid in (True, False))
    assert [path.read_bytes() for path in first.policies + first.checkpoints[-1:]] == [
        path.read_bytes() for path in second.policies + second.checkpoints[-1:]
    ]


def test_the_seed_reaches_the_updates(tmp_path):
    """Both go on from the same networks and experience, so only the updates' draws can differ."""
    start = train(tmp_path / "start", 300)[0].run.folder
    tuned = [train(tmp_path / str(seed), 50, start=start, seed=seed)[0] for seed in (1, 2)]
    assert len({each.agent.exploring().to_bytes() for each in tuned}) == 2


def test_state_only_keeps_the_clone(tmp_path):
    learner, env = train(tmp_path, 0, "state_only=true")
    assert learner.agent.settings.fill_buffer
    assert evaluate(env, learner.run.policy(), 1, 0).successes == [True]


def taught(target, demos, folder, episode, state, *words, algo="pwil"):
    learner = open_learner(target, demos, folder, Plan(algo, [*SMALL, *words]))
    learner.agent.add(replace(episode, rewards=learner.agent.objective.rewards(episode)))
    learner.agent.learn(700)
    learner.close()
    return Player(learner.agent.candidate()).act(np.array(state))


@pytest.mark.parametrize(("algo", "kernel"), [("pwil", True), ("pwil", False), ("sqil", True)])
def test_corrections_are_imitated(tmp_path, algo, kernel):
    """Left of the demo, a person pushes further left, which the reward would never pay."""
    states = np.linspace(-1, -2, 26)[:, None]
    alone = Episode(states[:-1], np.full((25, 1), -0.8), states[1:])
    target, word = GymTarget("Slide-v0"), f"kernel={kernel}"
    corrected, plain = (
        taught(target, slide_demo(), tmp_path / name, episode, [-1.5], word, algo=algo)[0]
        for name, episode in (("a", replace(alone, corrections=np.ones(25, bool))), ("b", alone))
    )
    assert corrected < min(0 if kernel else 0.3, plain - 0.5)  # The flow plans 1 there.


def test_a_person_can_teach_a_joint_that_the_demos_left_still(tmp_path):
    def episode(elbow):
        states = np.array([(ramp(step / 20)[0], elbow * step / 20) for step in range(21)])
        return Episode(states[:-1], states[1:, ::-1], states[1:])

    layout, shown = layout_of(ARM), replace(episode(0.4), corrections=np.ones(20, bool))
    demos = Demos([episode(0.0)], layout)
    elbow, _ = taught(RobotTarget(layout), demos, tmp_path, shown, [0.0, 0.0])
    assert elbow == pytest.approx(0.02, abs=0.006)
