"""Shows a simulation in MuJoCo's viewer."""

import threading
import time
import warnings
from typing import Any

import gymnasium as gym
import mujoco

from otil_ros.errors import OtilError


class Viewer:
    """A window that follows `data` at each `sync`. The simulation goes on if it is closed."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        try:
            import glfw
            from mujoco.viewer import launch_passive

            with warnings.catch_warnings():
                warnings.simplefilter("error", glfw.GLFWError)
                if not glfw.init():  # The viewer itself would wait for ever.
                    raise RuntimeError("GLFW did not start")
            before = set(threading.enumerate())
            self._window = launch_passive(model, data, show_left_ui=False, show_right_ui=False)
        except (ImportError, RuntimeError, Warning) as error:
            raise OtilError(f"the viewer needs a screen, and cannot open: {error}") from error
        self._threads = set(threading.enumerate()) - before

    def sync(self) -> bool:
        """Returns whether the window is still open."""
        if is_open := bool(self._window.is_running()):
            self._window.sync(state_only=True)
        return is_open

    def close(self) -> None:
        self._window.close()
        for thread in self._threads:  # Exiting while it still draws crashes the process.
            thread.join(5)


class Viewed(gym.Wrapper[Any, Any, Any, Any]):
    """Plays a MuJoCo environment in the viewer, in real time for as long as that is open."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        inner: Any = env.unwrapped
        if not isinstance(getattr(inner, "data", None), mujoco.MjData):
            raise OtilError("the viewer shows only robots and tasks that MuJoCo simulates")
        self._data, self._viewer = inner.data, Viewer(inner.model, inner.data)
        self._due = 0.0

    def step(self, action: Any) -> Any:
        before = self._data.time
        result = self.env.step(action)
        if self._viewer.sync():
            now = time.monotonic()
            self._due = max(self._due + self._data.time - before, now)
            time.sleep(self._due - now)
        return result

    def close(self) -> None:
        self._viewer.close()
        super().close()
