"""Videos of episodes, from their states alone: the model is posed, and nothing is simulated."""

import math
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.sim.target import RobotTarget, Target

MOST_FPS, MOST_SECONDS = 25, 30
TIMEOUT = 60


def videos(target: Target, episodes: Sequence[Episode]) -> list[bytes]:
    """A WebM file for each episode. An OtilError says why there are none."""
    try:
        import mujoco
    except ImportError as error:
        raise OtilError("run `pip install mujoco`") from error
    model, clips = posed(target, episodes)
    with TemporaryDirectory() as name:
        folder = Path(name)
        mujoco.mj_saveModel(model, str(folder / "model.mjb"))
        for at, clip in enumerate(clips):
            np.savez(folder / f"{at}.npz", **clip)  # type: ignore[arg-type]
        paths = os.pathsep.join(sys.path)
        try:
            ended = subprocess.run(
                [sys.executable, "-m", "otil_ros.report.film", name],
                env=os.environ | {"PYTHONPATH": paths, "LP_NUM_THREADS": "0"},
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise OtilError(f"rendering took over {TIMEOUT} s") from error
        if ended.returncode:
            said = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise OtilError(said or f"the renderer ended with the code {ended.returncode}")
        return [(folder / f"{at}.webm").read_bytes() for at in range(len(clips))]


def posed(target: Target, episodes: Sequence[Episode]) -> tuple[Any, list[dict[str, Floats]]]:
    """MuJoCo's model, and for each episode its poses and their rate."""
    import mujoco

    if isinstance(target, RobotTarget):
        from otil_ros.sim.world import World

        if not target.layout.robot.sim:
            raise OtilError("the robot file has no `sim` section, and so no model to draw")
        world = World(target.layout)
        return world.model, [_robot_clip(world, episode) for episode in episodes]
    task: Any = target.env.unwrapped
    parts = getattr(task, "observation_structure", {})
    if not {"skipped_qpos", "qpos", "qvel"} <= parts.keys():
        raise OtilError(f"the observations of {target.name} do not pose a MuJoCo model")
    data, skipped, clips = mujoco.MjData(task.model), parts["skipped_qpos"], []
    for episode in episodes:  # What is left out of the observation is where on the floor it is.
        places = episode.states[:, parts["qpos"] :][:, :skipped].cumsum(axis=0) * task.dt
        qpos = np.hstack([places, episode.states[:, : parts["qpos"]]])
        kept, rate = _thinned(len(qpos), 1 / task.dt)
        clip = {"qpos": qpos[kept], "rate": np.array(rate), "follows": np.array(True)}
        for name in ("mocap_pos", "mocap_quat"):
            clip[name] = np.array([getattr(data, name)] * len(clip["qpos"]))
        clips.append(clip)
    return task.model, clips


def _robot_clip(world: Any, episode: Episode) -> dict[str, Floats]:
    states = np.vstack([episode.states, episode.next_states[-1]])
    kept, rate = _thinned(len(states), world.layout.robot.rate)
    world.reset(np.random.default_rng(0))
    poses: dict[str, list[Floats]] = {"qpos": [], "mocap_pos": [], "mocap_quat": []}
    for state in states[kept]:
        world.pose(state)
        for name, rows in poses.items():
            rows.append(getattr(world.data, name).copy())
    return {name: np.array(rows) for name, rows in poses.items()} | {"rate": np.array(rate)}


def _thinned(count: int, rate: float) -> tuple[slice, float]:
    """The steps that become frames, and their rate. A long episode has fewer in each second."""
    stride = max(math.ceil(rate / MOST_FPS), math.ceil(count / (MOST_FPS * MOST_SECONDS)))
    return slice((count - 1) % stride, None, stride), rate / stride
