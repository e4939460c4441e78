"""Renders a MuJoCo model with no display and no GPU."""

import os
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import mujoco
import numpy as np

from otil_ros.errors import OtilError
from otil_ros.vision.frames import Frame

PACKAGES = "libegl1 libgl1 libgl1-mesa-dri"


class Renderer:
    """Draws through EGL, which Mesa provides in software; `MUJOCO_GL=osmesa` is obeyed too."""

    def __init__(self, model: mujoco.MjModel, width: int, height: int) -> None:
        self._model, self._viewport = model, mujoco.MjrRect(0, 0, width, height)
        backend = "osmesa" if os.environ.get("MUJOCO_GL") == "osmesa" else "egl"
        sizes = model.vis.global_
        sizes.offwidth, sizes.offheight = width, height
        quality = model.vis.quality
        if (quality.shadowsize, quality.offsamples) == (4096, 4):  # Defaults, meant for a GPU.
            quality.shadowsize, quality.offsamples = 1024, 0
        if find_spec("triton"):  # Torch loads it late, and its LLVM crashes if Mesa's came first.
            import_module("triton")
        try:
            self._gl = import_module(f"mujoco.{backend}").GLContext(width, height)
            self._gl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except Exception as error:  # PyOpenGL fails in many ways without its libraries.
            raise OtilError(
                f"MuJoCo cannot render ({error}): run `sudo apt install {PACKAGES}`"
            ) from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, 10_000)
        self._camera: Any = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._option = mujoco.MjvOption()

    def render(self, data: mujoco.MjData, camera: "int | mujoco.MjvCamera") -> Frame:
        """`data` must have been through `mj_kinematics` and `mj_camlight`."""
        if isinstance(camera, int):
            self._camera.fixedcamid, camera = camera, self._camera
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._option, None, camera, everything, self._scene
        )
        mujoco.mjr_render(self._viewport, self._scene, self._context)
        pixels = np.empty((self._viewport.height, self._viewport.width, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, self._viewport, self._context)
        return np.ascontiguousarray(pixels[::-1])

    def __del__(self) -> None:
        # OpenGL frees by number, in whichever context is current.
        with suppress(Exception):  # At exit, the display may have gone first.
            self._gl.make_current()
            self._context.free()
