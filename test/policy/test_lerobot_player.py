import json
import os
import sys
import time

import numpy as np
import pytest
from lerobot_sets import CAMERA, IMAGE, JOINTS, NAMES, SO101, degrees, motion, write_set
from support import layout_of, variant

from otil_ros.errors import OtilError
from otil_ros.policy.lerobot_checkpoint import Checkpoint, find_checkpoint
from otil_ros.policy.lerobot_player import PYTHON, LeRobotPlayer, LiveLeRobotPlayer

# In the worker's place: it adds a degree for each step since the reset, once a file lets it.
STAND_IN = """#!{python}
import os, sys, time
from multiprocessing.connection import Connection
from safetensors.numpy import load, save
connection, steps = Connection(int(sys.argv[3])), 0
while True:
    request = load(connection.recv_bytes())
    steps = 1 if "reset" in request else steps + 1
    while os.path.exists(sys.argv[4] + "/wait"):
        time.sleep(0.005)
    if os.path.exists(sys.argv[4] + "/die"):
        sys.exit()
    connection.send_bytes(save({{"action": request["observation.state"] + steps}}))
"""
STATE = motion([0.0])[0]
DEGREE = np.array([*[np.pi / 180] * 5, 1.91 / 100])


@pytest.fixture
def trained(tmp_path):
    """What `lerobot-train` leaves, less the weights, for data in degrees and in another order."""
    write_set(tmp_path / "set", lambda q: degrees(q)[:, ::-1], NAMES[::-1], camera="video")
    folder = tmp_path / "out/checkpoints/last/pretrained_model"
    folder.mkdir(parents=True)
    (folder / "model.safetensors").touch()
    (folder / "train_config.json").write_text('{"dataset": {"repo_id": "a/b", "root": "set"}}')
    configure(folder)
    return folder


def configure(folder, **inputs):
    inputs = {"observation.state": {"shape": [6]}, **inputs}
    keys = {"input_features": inputs, "output_features": {"action": {"shape": [6]}}}
    (folder / "config.json").write_text(json.dumps(keys))


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (script := tmp_path / "python").write_text(STAND_IN.format(python=sys.executable))
    script.chmod(0o755)
    monkeypatch.setenv(PYTHON, str(script))


def test_the_policy_gets_its_own_order_units_and_size_of_image(trained, tmp_path):
    configure(trained, **{CAMERA: {"shape": [3, 32, 48]}})
    assert find_checkpoint(tmp_path / "out") == trained
    checkpoint = Checkpoint(trained, layout_of(SO101 | {"state": [*SO101["state"], IMAGE]}))
    frames = {IMAGE["topic"]: np.full((480, 640, 3), 7, np.uint8)}
    seen = checkpoint.observation(np.pad(STATE, (0, 9)), frames)
    np.testing.assert_allclose(seen["observation.state"], degrees(STATE[None])[0, ::-1], atol=1e-4)
    np.testing.assert_array_equal(seen[CAMERA], np.full((32, 48, 3), 7))
    np.testing.assert_allclose(checkpoint.command(seen["observation.state"]), STATE, atol=1e-6)


def test_a_robot_that_does_not_suit_it_is_refused(trained, tmp_path):
    with pytest.raises(OtilError, match=r"trained at 30 steps a second.* `rate` is 20"):
        Checkpoint(trained, layout_of(SO101 | {"rate": 20}))
    with pytest.raises(OtilError, match=r"uses observation.state\[gripper.pos\], which the robot"):
        Checkpoint(trained, layout_of(variant(SO101, {"joints": JOINTS[:5]})))
    configure(trained, **{CAMERA: {"shape": [3, 32, 48]}})
    with pytest.raises(OtilError, match=f"uses {CAMERA}"):
        Checkpoint(trained, layout_of(SO101))
    configure(trained)
    (tmp_path / "set").rename(tmp_path / "moved")
    with pytest.raises(OtilError, match=r"lerobot: \{dataset: PATH\}"):
        Checkpoint(trained, layout_of(SO101))
    robot = SO101 | {"lerobot": {"dataset": str(tmp_path / "moved")}}
    assert Checkpoint(trained, layout_of(robot)).task == "wave"


def test_a_python_without_lerobot_is_named(trained, monkeypatch):
    monkeypatch.setenv(PYTHON, os.devnull + "/python")
    with pytest.raises(OtilError, match=PYTHON):
        LeRobotPlayer(trained, layout_of(SO101))


def test_a_cut_clears_the_plan(trained, stand_in):
    player = LeRobotPlayer(trained, layout_of(SO101))
    commands = [player.act(STATE), player.act(STATE), player.cut() or player.act(STATE)]
    np.testing.assert_allclose(commands, STATE + np.outer([1, 2, 1], DEGREE), atol=1e-5)


def test_a_live_robot_holds_while_the_policy_plans(trained, stand_in, monkeypatch):
    player = LiveLeRobotPlayer(trained, layout_of(SO101))

    def next_command(state, held):
        deadline = time.monotonic() + 10
        while np.array_equal(command := player.act(state), held) and time.monotonic() < deadline:
            time.sleep(0.005)
        return command

    (trained / "wait").touch()
    for sag in (0, 0.01, 0.02):
        np.testing.assert_array_equal(player.act(STATE - sag), STATE)
    player.cut()  # What was planned for `STATE` must not reach the robot now.
    (trained / "wait").unlink()
    moved = STATE + 0.3
    np.testing.assert_allclose(next_command(moved, moved), moved + DEGREE, atol=1e-5)

    (trained / "wait").touch()
    with monkeypatch.context() as patch:
        patch.setattr("otil_ros.policy.lerobot_player.PATIENCE", 0.05)
        with pytest.raises(OtilError, match="no action for"):
            until_it_raises(player)
    (trained / "die").touch()
    (trained / "wait").unlink()
    with pytest.raises(OtilError, match="has ended"):
        until_it_raises(player)


def until_it_raises(player):
    for _ in range(2000):
        player.act(STATE)
        time.sleep(0.005)
