from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import ARM, constant_policy, layout_of

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.learning.cloning import _fit_flow, fit_clone
from otil_ros.learning.decisions import Decisions
from otil_ros.learning.networks import MLP
from otil_ros.learning.settings import Settings
from otil_ros.learning.units import fit_period, fit_units
from otil_ros.policy.flow import Flow
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.rewards.objective import Objective
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout

LAYOUT = layout_of(ARM)


@pytest.mark.parametrize("skips", [False, True])
def test_the_robots_network_is_the_learners(skips):
    network, inputs = MLP(3, 16, 16, 16, 2, skips=skips), torch.randn(5, 3)
    expected = network(inputs).detach().numpy()
    assert network.export()(inputs.double().numpy()) == pytest.approx(expected, abs=1e-5)


@given(st.integers(1, 30), st.integers(1, 4), st.integers(1, 3), st.sampled_from(list(Outcome)))
def test_the_best_reward_is_worth_the_same_however_it_is_summed(length, period, count, outcome):
    states = np.arange(2.0 * length + 2).reshape(-1, 2)
    episode = Episode(states[:-1], states[1:], states[1:], outcome)
    policy = replace(constant_policy(LAYOUT, [0, 0]), period=period)
    returns, reached, discounts = Decisions.of(episode, policy, 40).ahead(
        np.ones(length), 0.9, count
    )
    for_ever = 1 / period / (1 - 0.9 ** (1 / period))
    is_lost = (reached == length) & (outcome == Outcome.FAILURE)
    assert np.isclose(returns + discounts * for_ever, for_ever).tolist() == (~is_lost).tolist()


def test_no_sum_crosses_a_hole():
    states = np.array([[0.0, 0], [1, 1], [2, 2], [8, 8], [9, 9]])
    episode = Episode(states, states, states + 1)
    decisions = Decisions.of(episode, constant_policy(LAYOUT, [0, 0]), 40)
    assert decisions.ahead(np.ones(5), 0.9, 4)[1].tolist() == [2, 2, 2, 5, 5]


def cloned(paths, **settings):
    episodes = [Episode(path[:-1], path[1:, ::-1], path[1:]) for path in paths]
    objective = Objective(Demos(episodes, LAYOUT))
    period = fit_period(objective)
    units = fit_units(objective, LAYOUT.low, LAYOUT.high, period)
    torch.manual_seed(0)
    clone, period = fit_clone(objective, units, period, Settings(**settings), "cpu")
    player = Player(Policy({}, units, clone, period=period))
    states = [paths[0][0]]
    for _ in range(40):
        states.append(player.act(states[-1])[::-1])
    return np.array(states)


def test_the_clone_does_not_stop_where_the_demos_pause():
    shoulder = np.r_[np.linspace(0, 0.4, 8), np.full(22, 0.4), np.linspace(0.4, 0.8, 8)]
    states = cloned([np.column_stack([shoulder, -shoulder])] * 3)
    assert states[24] == pytest.approx([0.8, -0.8], abs=0.05)


def test_the_clone_tells_the_way_out_from_the_way_back():
    shoulder = np.r_[np.linspace(0, 0.6, 15), np.linspace(0.6, 0, 15), np.zeros(5)]
    states = cloned([np.column_stack([shoulder, shoulder / 2])] * 3)
    assert [states[:, 0].max(), states[-1, 0]] == pytest.approx([0.6, 0], abs=0.08)


def test_the_network_takes_one_of_two_ways_and_not_their_mean():
    units, settings = constant_policy(LAYOUT, [0, 0]).units, Settings(clone_updates=600)
    torch.manual_seed(0)
    inputs = np.random.default_rng(0).normal(0, 0.2, (1000, 2))
    velocity = _fit_flow(inputs, np.outer([1, -1] * 500, np.ones(8)), units, settings, "cpu")
    flow = Flow(velocity, 10 * np.random.default_rng(0).normal(size=(2, 8)), np.zeros((2, 2)))
    ways = flow(inputs + 0.1).mean(axis=1)
    assert (ways > 0.7).mean() > 0.3
    assert (ways < -0.7).mean() > 0.3
    assert flow(inputs[0] + 0.1).mean() == pytest.approx(ways[0], abs=1e-5)


@pytest.mark.parametrize(("between", "is_decided"), [(0.79, True), (0.4, False)])
def test_a_gripper_that_was_only_opened_and_closed_gets_no_goal_between(between, is_decided):
    layout = Layout(load_robot("ur5e-pick"))
    states = np.outer(np.linspace(0, 1, 31), np.ones(len(layout.state_coordinates)))
    actions = np.zeros((30, len(layout.low)))
    actions[:, -1] = np.repeat([0, between, 0.79], 10)
    objective = Objective(Demos([Episode(states[:-1], actions, states[1:])], layout))
    units = fit_units(objective, layout.low, layout.high, 2)
    clone, _ = fit_clone(objective, units, 2, Settings(), "cpu")
    policy = Policy(layout.signature, units, clone, period=2)
    player = Player(Policy.from_bytes(policy.to_bytes()))
    commands = np.array([player.act(state) for state in states])
    assert (set(commands[:, -1]) == {0, 0.79}) == is_decided
    assert units.decided(np.full(len(layout.low), 0.1))[:-1].tolist() == [0.1] * 4
