import numpy as np
from slide import train

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.sim.rollout import evaluate


def demo(way):
    actions = np.array([[way]] * 10 + [[0.0]] * 15)
    states = np.vstack([[0], 0.1 * actions.cumsum(axis=0)])
    return Episode(states[:-1], actions, states[1:])


def test_of_the_demos_ways_a_run_chooses_the_one_that_works(tmp_path):
    """Most demos go left, where this task has a wall."""
    demos, words = Demos([demo(1), demo(-1), demo(-1)]), ["kernel=false"]
    learner, env = train(tmp_path, 1500, *words, demos=demos, walls=True)
    clone, policy = learner.run.policy(0), learner.agent.candidate()
    assert clone.chooser is None
    starts = [policy.units.inputs(np.array([x])) for x in np.linspace(-0.02, 0.02, 30)]
    shares = [np.mean([each.choose(x)[0, 0] > 0 for x in starts]) for each in (clone, policy)]
    assert shares[0] < 0.7 < 0.85 < shares[1]
    assert evaluate(env, policy, 1, 0).successes == [True]

    resumed = train(tmp_path, 1500, *words, demos=demos, walls=True)[0].agent.candidate()
    assert resumed.to_bytes() == policy.to_bytes()
    assert np.array_equal(
        policy.from_bytes(policy.to_bytes()).choose(starts[0]), policy.choose(starts[0])
    )
