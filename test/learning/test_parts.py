from itertools import pairwise

import numpy as np
import pytest
import torch
from support import ARM, constant_policy, layout_of
from torch.nn.functional import layer_norm

from otil_ros.demos.episode import Episode, Outcome
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings


@pytest.mark.parametrize(("outputs", "count", "normalised"), [(1, 2, True), (3, 1, False)])
def test_written_gradients_match_autograd(outputs, count, normalised):
    torch.manual_seed(0)
    sizes = [5, 16, 16, outputs]
    network = Network(sizes, count, normalised, "cpu")
    inputs, gradient = torch.randn(7, 5, requires_grad=True), torch.randn(count, 7, outputs)
    weights = network.weights.clone().requires_grad_()
    x, rest = inputs, weights
    for at, (rows, columns) in enumerate(pairwise(sizes)):
        weight, bias, rest = rest.tensor_split(
            [count * rows * columns, count * (rows + 1) * columns]
        )
        x = x @ weight.view(count, rows, columns) + bias.view(count, 1, columns)
        if at < 2:
            x = (layer_norm(x, [columns]) if normalised else x).relu()
    x.backward(gradient)

    torch.testing.assert_close(network.forward(inputs.detach()), x)
    network.backward(gradient)
    torch.testing.assert_close(network.gradient, weights.grad)
    torch.testing.assert_close(network.input_gradient(gradient, 2), inputs.grad[:, 2:])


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
