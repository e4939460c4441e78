"""Renders posed models as video, in a process of its own, since OpenGL drivers can crash.

Usage: python -m otil_ros.report.film FOLDER, which has `model.mjb` and an .npz of poses for each
clip. Each clip becomes a .webm beside its poses.
"""

import sys
import time
from fractions import Fraction
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.sim.renderer import Renderer
from otil_ros.vision.frames import Frame

SIZE = 400, 300
BUDGET = 4.0  # CPU seconds for all frames. A heavy model gets fewer of them.
FEWEST = 12
POSES = "qpos", "mocap_pos", "mocap_quat"


class Film:
    """A view of all that moves in some clips; or one that `follows` the first body."""

    def __init__(
        self, model: mujoco.MjModel, clips: list[dict[str, Floats]], size: tuple[int, int] = SIZE
    ) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._follows = bool(clips[0].get("follows", False))
        # Software rendering pays dearly for these.
        model.vis.quality.offsamples, model.vis.quality.numslices = 0, 16
        model.light_castshadow[:], model.mat_reflectance[:] = False, 0
        model.vis.headlight.ambient[:] = np.maximum(model.vis.headlight.ambient, 0.25)
        self._renderer = Renderer(model, *size)
        self._camera: Any = mujoco.MjvCamera()
        seen = np.vstack(
            [self._corners(c, at) for c in clips for at in np.linspace(0, len(c["qpos"]) - 1, 8)]
        )
        self._centre = (seen.min(axis=0) + seen.max(axis=0)) / 2
        self._centre[2] -= np.ptp(seen[:, 2]) / 8  # A player's controls cover the bottom.
        reach = np.linalg.norm(seen - self._centre, axis=1).max()
        self._camera.distance = 1.1 * reach / np.tan(np.radians(model.vis.global_.fovy) / 2)
        self._camera.azimuth, self._camera.elevation = (90, -10) if self._follows else (120, -32)

    def frame(self, clip: dict[str, Floats], at: int) -> Frame:
        self._camera.lookat[:] = self._centre + self._pose(clip, at)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        return self._renderer.render(self._data, self._camera)

    def _pose(self, clip: dict[str, Floats], at: int) -> Floats:
        """Returns how far the view has moved."""
        for name in POSES:
            getattr(self._data, name)[:] = clip[name][at]
        mujoco.mj_kinematics(self._model, self._data)
        return np.asarray(self._data.xpos[1] * [1, 1, 0] * self._follows)

    def _corners(self, clip: dict[str, Floats], at: float) -> Floats:
        shift, model = self._pose(clip, int(at)), self._model
        moves = model.body_weldid[model.geom_bodyid] > 0
        moves |= not moves.any()
        centres, radii = self._data.geom_xpos[moves] - shift, model.geom_rbound[moves, None]
        return np.vstack([centres + radii * way for way in (*np.eye(3), *-np.eye(3))])


def _write(path: Path, film: Film, clip: dict[str, Floats], seconds: float) -> None:
    """Frames are spaced so as to fit in `seconds` of work, and keep their times."""
    import av

    count, end = len(clip["qpos"]), time.process_time() + seconds
    with path.open("wb") as file, av.open(file, "w", format="webm") as container:
        options = {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "0", "g": "40"}
        rate = Fraction(float(clip["rate"])).limit_denominator(1000)
        stream = container.add_stream("libvpx-vp9", rate, options)
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt, codec.thread_count = SIZE, "yuv420p", 1
        at, costs = 0, []
        while True:
            began = time.process_time()
            frame = av.VideoFrame.from_ndarray(film.frame(clip, at), format="rgb24")
            frame.pts = at
            container.mux(stream.encode(frame))
            if at == count - 1:
                break
            costs.append((now := time.process_time()) - began)
            affordable = max(end - now, 1e-3) / max(np.median(costs), 1e-6)
            stride = np.clip(round((count - at) / affordable), 1, max(count // FEWEST, 1))
            at = min(at + int(stride if len(costs) > 1 else 1), count - 1)
        container.mux(stream.encode())


def main() -> None:
    folder = Path(sys.argv[1])
    clips = {path: dict(np.load(path)) for path in sorted(folder.glob("*.npz"))}
    try:
        model = mujoco.MjModel.from_binary_path(str(folder / "model.mjb"))
        film = Film(model, list(clips.values()))
        film.frame(next(iter(clips.values())), 0)  # The driver compiles its shaders.
        for path, clip in clips.items():
            _write(path.with_suffix(".webm"), film, clip, BUDGET / len(clips))
    except OtilError as error:
        sys.exit(str(error))
    except ImportError as error:
        sys.exit(f"run `pip install {error.name}`")


if __name__ == "__main__":
    main()
