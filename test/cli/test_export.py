import json
from pathlib import Path

import av
import numpy as np
import onnxruntime
import pytest
from lerobot_sets import CAMERA, IMAGE, SO101, shade, write_set
from support import save_npz, save_robot

from otil_ros import load_policy
from otil_ros.demos.load import load_demos
from otil_ros.robot.file import load_robot
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode
from otil_ros.sim.rollout import evaluate


def test_a_run_becomes_onnx_and_a_data_set(otil, tmp_path):
    env = SimEnv("pick")
    demos = save_npz(tmp_path / "demos.npz", [scripted_episode(env, n)[0] for n in range(3)])
    otil("train", "--robot", "pick", "--demos", demos, "--out", "run", "--algo", "bc")
    [episode] = evaluate(env, policy := load_policy("run"), 1, 7).episodes

    otil("export", "run", "--out", "policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["state"]) == env.layout.state_names
    )
    memory = np.zeros(session.get_inputs()[1].shape, np.float32)
    policy.reset()
    for state in episode.states.astype(np.float32):
        command, memory = session.run(None, {"state": state, "memory": memory})
        np.testing.assert_allclose(command, policy.act(state), atol=1e-4)
    with pytest.raises(SystemExit, match="never overwritten"):
        otil("export", "run", "--out", "policy.onnx")
    with pytest.raises(SystemExit, match="not a run's folder"):
        otil("export", demos, "--out", "other.onnx")

    assert otil("export", "run", "--out", "set", "--episodes", 1, "--seed", 7)["frames"] == 200
    [read] = load_demos(["set"], load_robot("pick")).episodes
    np.testing.assert_allclose(read.atoms[:80], episode.atoms[:80], atol=1e-6)


def test_each_exported_step_keeps_its_frame(otil, tmp_path):
    robot = save_robot(tmp_path, SO101 | {"rate": 10, "state": [*SO101["state"], IMAGE]})
    otil("export", write_set(tmp_path / "in", camera="image"), "--robot", robot, "--out", "out")
    with av.open(f"out/videos/{CAMERA}/chunk-000/file-001.mp4") as video:
        shades = [frame.to_ndarray(format="rgb24").mean() for frame in video.decode()]
    np.testing.assert_allclose(shades, shade(1, np.arange(0, 30, 3)), atol=3)
    features = json.loads(Path("out/meta/info.json").read_text())["features"]
    assert (features[CAMERA]["shape"], features["observation.state"]["shape"]) == ([32, 48, 3], [6])
