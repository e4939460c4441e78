from itertools import pairwise

import numpy as np
import onnx
import onnxruntime
import pytest

from otil_ros.policy.flow import Flow
from otil_ros.policy.kernel import Kernel
from otil_ros.policy.network import Network
from otil_ros.policy.onnx_export import to_onnx
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.policy.units import Units
from otil_ros.rewards.phases import Phases

STATES, ACTIONS, PHASES, CHUNK = 4, 3, 7, 8


def network(rng, *sizes, **keys):
    layers = [(rng.normal(size=pair) / 3, rng.normal(size=pair[1])) for pair in pairwise(sizes)]
    return Network(layers, **keys)


@pytest.mark.parametrize(
    ("has_clone", "has_actor", "has_phases", "head"),
    [
        (True, True, True, "tanh"),
        ("chosen", True, True, "tanh"),
        ("kernel", False, True, "tanh"),
        (True, True, False, "gaussian"),
        (False, True, False, "tanh"),
        (False, True, True, "softmax"),
    ],
)
def test_onnxruntime_gives_the_players_commands(has_clone, has_actor, has_phases, head):
    rng = np.random.default_rng(0)
    path = rng.normal(size=(PHASES, STATES)).cumsum(axis=0)
    units = Units(
        mean=rng.normal(size=STATES),
        scale=rng.uniform(0.1, 2, STATES),
        centre=rng.normal(size=ACTIONS),
        span=rng.uniform(0.5, 2, ACTIONS),
        anchors=np.eye(STATES, ACTIONS, -2),
        spread=rng.uniform(0.1, 1, ACTIONS),
        phases=Phases(path, rng.uniform(0.3, 1, path.shape)) if has_phases else None,
        levels=np.outer([-1, 1], np.arange(ACTIONS) == 0) if has_phases else None,
    )
    velocity = network(rng, units.width + CHUNK * ACTIONS + 1, 8, 8, CHUNK * ACTIONS, skips=True)
    scramble, lens = rng.normal(size=(units.width, CHUNK * ACTIONS)), rng.random((2, units.width))
    clone = Flow(velocity, 10 * scramble, lens)
    if has_clone == "kernel":
        points, weights = (
            rng.normal(size=(20, units.width)),
            rng.normal(size=(20, CHUNK * ACTIONS)),
        )
        clone = Kernel(
            points, weights, rng.uniform(0, 0.2, (2, units.width)), weights[: units.width]
        )
    outputs = ACTIONS * (1 + (head == "gaussian"))
    actor = network(
        rng, units.width + ACTIONS * bool(has_clone), 8, 8, outputs, normalised=bool(has_clone)
    )
    policy = Policy(
        {"rate": 20},
        units,
        clone if has_clone else None,
        actor if has_actor else None,
        period=3,
        chooser=network(rng, 2 * units.width + ACTIONS, 8, 1) if has_clone == "chosen" else None,
        head=head,
    )
    model = to_onnx(policy)
    onnx.checker.check_model(model, full_check=True)
    session, player = onnxruntime.InferenceSession(model), Player(policy)
    memory = np.zeros(session.get_inputs()[1].shape, np.float32)
    states = path.repeat(6, axis=0) + rng.normal(size=(6 * PHASES, STATES)) / 4
    tolerance = 3e-4 if policy.chooser else 1e-4  # Harmonics magnify float32's rounding.
    for state in states.astype(np.float32):
        command, memory = session.run(None, {"state": state, "memory": memory})
        np.testing.assert_allclose(command, player.act(state), atol=tolerance)
