from dataclasses import replace

import numpy as np
import pytest
import torch
from otil_ros.learning.teacher import lessons
from support import ARM, constant_policy, layout_of
from torch.nn.functional import layer_norm

from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Replay
from otil_ros.learning.sac import SAC
from otil_ros.learning.settings import Settings
from otil_ros.learning.td3 import TD3
from otil_ros.policy.policy import Policy


def traced(network, x):
    """The network's outputs by autograd, and the leaf that its weights are."""
    weights = network.weights.clone().requires_grad_()
    rest = weights
    for at, (layer, _) in enumerate(network.arrays()):
        rows, columns = layer.shape
        weight, bias, rest = rest.tensor_split([rows * columns, (rows + 1) * columns])
        x = x @ weight.view(columns, rows).T + bias
        if at < 2:
            x = (layer_norm(x, [columns]) if network.normalised else x).relu()
    return x, weights


@pytest.mark.parametrize(("outputs", "normalised"), [(1, True), (3, False)])
def test_written_gradients_match_autograd(outputs, normalised):
    torch.manual_seed(0)
    network = Network((5, 16, outputs), normalised, "cpu")
    inputs, gradient = torch.randn(7, 5, requires_grad=True), torch.randn(7, outputs)
    expected, weights = traced(network, inputs)
    expected.backward(gradient)
    torch.testing.assert_close(network.forward(inputs.detach()), expected)
    network.backward(gradient)
    torch.testing.assert_close(network.gradient, weights.grad)
    torch.testing.assert_close(network.input_gradient(gradient), inputs.grad)


def test_a_policy_acts_as_its_network_does():
    network, states = Network((2, 16, 2), True, "cpu"), torch.randn(1, 2)
    policy = constant_policy(layout_of(ARM), [0, 0])
    policy = Policy.from_bytes(replace(policy, layers=network.arrays(), normalised=True).to_bytes())
    expected = network.forward(states).tanh()[0].tolist()
    assert policy.act(states[0].double().numpy()) == pytest.approx(expected, abs=1e-6)


def test_the_soft_actors_gradient_matches_autograd():
    torch.manual_seed(0)
    sac, states = SAC(3, 2, Settings(hidden=8, temperature=0.3), "cpu"), torch.randn(64, 3)
    sac.actor.weights[-2:] -= 2  # Keep the log deviations inside their clamp.
    outputs, weights = traced(sac.actor, states)
    torch.manual_seed(1)
    mean, log_std = outputs.chunk(2, dim=1)
    draws = mean + log_std.exp() * torch.randn_like(mean)
    density = torch.distributions.Normal(mean, log_std.exp()).log_prob(draws)
    density = density - (1 - draws.tanh() ** 2).log()
    values = traced(sac._critic.network, torch.cat([states, draws.tanh()], dim=1))[0]
    (0.3 * density.sum() - values.sum()).backward()
    torch.manual_seed(1)
    sac._update_actor(states, 0)
    torch.testing.assert_close(sac.actor.gradient, weights.grad, atol=1e-3, rtol=1e-4)


def test_the_gradient_through_the_model_matches_autograd():
    torch.manual_seed(0)
    td3 = TD3(3, 2, Settings(hidden=8, batch=16, model_share=0.3, gamma=0.9), "cpu")
    td3.prepare(np.random.default_rng(0).random((9, 3)))
    states, actions = torch.randn(16, 3), torch.randn(16, 2, requires_grad=True)
    pairs = torch.cat([states, actions], dim=1)
    effects = traced(td3._model._network, pairs)[0] * td3._model._units
    later = states + effects[:, :3]
    later_pairs = torch.cat([later, td3.average.forward(later.detach()).tanh()], dim=1)
    now, then = (traced(td3._critic.network, each)[0] for each in (pairs, later_pairs))
    level = torch.cat([now, then]).abs().mean().item()
    (-(0.7 * now + 0.3 * (effects[:, 3:] + 0.9 * then)).sum() / level).backward()
    torch.testing.assert_close(td3._by_actions(states, actions.detach()), actions.grad)


def test_the_teacher_follows_a_smooth_rule_off_the_demo():
    states = np.random.default_rng(0).standard_normal((300, 3))
    taught = np.vstack(
        list(lessons(states, np.tanh(states[:, :1] - states[:, 1:2]), Settings(), 0))
    )
    assert np.abs(taught[:300, :3] - states).mean() > 0.05
    assert np.abs(taught[:, 3] - np.tanh(taught[:, 0] - taught[:, 1])).mean() < 0.005


def stored(states, next_states, outcome):
    """(return, later state, discount) for each step of an episode whose rewards are all 1."""
    columns = [
        np.column_stack([values, values]).astype(float) for values in (states, states, next_states)
    ]
    episode = Episode(*columns, outcome)
    settings = Settings(gamma=0.5, lookahead=2)
    units = constant_policy(layout_of(ARM), [0, 0]).units
    batch = Replay([(episode, np.ones(len(episode)))], units, settings, "cpu").sample(200, 200)
    rows = torch.cat(
        [batch.states[:, :1], batch.returns, batch.later_states[:, :1], batch.discounts], dim=1
    )
    return rows.unique(dim=0)[:, 1:].tolist()


def test_a_time_out_is_not_terminal():
    assert stored([0, 1, 2], [1, 2, 3], Outcome.TIMEOUT) == [
        [1.5, 2, 0.25],
        [1.5, 3, 0.25],
        [1, 3, 0.5],
    ]


def test_a_failure_is_worth_nothing_more_and_a_success_the_most():
    assert stored([0, 1], [1, 2], Outcome.FAILURE) == [[1.5, 2, 0], [1, 2, 0]]
    assert stored([0, 1], [1, 2], Outcome.SUCCESS) == [[2, 2, 0], [2, 2, 0]]


def test_no_return_is_summed_across_a_hole():
    assert stored([0, 5], [1, 6], Outcome.TIMEOUT) == [[1, 1, 0.5], [1, 6, 0.5]]
