"""Plays a trained LeRobot policy. LeRobot runs in a process of its own, from any environment."""

import os
import subprocess
import sys
import time
import weakref
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.policy import lerobot_worker
from otil_ros.policy.lerobot_checkpoint import Checkpoint
from otil_ros.robot.layout import Layout
from otil_ros.vision.binding import cameras, columns

PYTHON = "OTIL_LEROBOT_PYTHON"
STARTUP, PATIENCE = 600.0, 3.0  # Seconds for loading, and for an action on a live robot.


class LeRobotPlayer:
    """Offers what `Player` does. `act` waits for the policy, as a simulator can."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.checkpoint, self._layout = Checkpoint(folder, layout), layout
        self._python = os.path.expanduser(os.environ.get(PYTHON) or sys.executable)
        self._connection, theirs = Pipe()
        arguments = [lerobot_worker.__file__, str(theirs.fileno()), str(self.checkpoint.folder)]
        arguments.append(self.checkpoint.task.replace("\0", ""))
        with theirs:
            try:  # With -I it sees none of our packages, nor ROS's.
                process = subprocess.Popen(
                    [self._python, "-I", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                )
            except OSError as error:
                raise OtilError(f"{PYTHON} is {self._python}: {error.strerror}") from error
        self.close = weakref.finalize(self, _end, process, self._connection)
        blank = dict.fromkeys(self.checkpoint.cameras, np.zeros((2, 2, 3), np.uint8))
        self._ask(np.zeros(len(layout.state_names)), blank, True)  # The first is the slowest.
        self._is_fresh = True

    def reset(self) -> None:
        """Begin an episode."""
        self._is_fresh = True

    def cut(self) -> None:
        """Drop what was planned, since someone else has moved the robot."""
        self.reset()

    def act(self, state: Floats | Mapping[str, Any]) -> Floats:
        is_fresh, self._is_fresh = self._is_fresh, False
        return self._ask(*self._parts(state), is_fresh)

    def _parts(self, state: Floats | Mapping[str, Any]) -> tuple[Floats, Mapping[str, Any]]:
        """The whole state, and the images: from a simulator's observation, or else the newest."""
        found = cameras(self._layout)
        if not isinstance(state, Mapping):
            return state, {topic: camera.latest for topic, camera in found.items()}
        whole = np.zeros(len(self._layout.state_names))
        is_sensed = np.ones(len(whole), bool)
        for topic in found:
            is_sensed[columns(self._layout, topic)] = False
        whole[is_sensed] = state["state"]
        return whole, state

    def _ask(self, state: Floats, images: Mapping[str, Any], is_fresh: bool) -> Floats:
        frames = {}
        for topic in self.checkpoint.cameras:
            from otil_ros.vision.frames import decode

            if images[topic] is None:
                raise OtilError(f"no image has arrived on {topic}")
            frames[topic] = decode(images[topic])
        request = self.checkpoint.observation(state, frames)
        request |= {"reset": np.ones(1)} if is_fresh else {}
        with suppress(ConnectionError):  # If it has ended, it may have said why.
            self._connection.send_bytes(safetensors.numpy.save(request))
        try:
            if not self._connection.poll(STARTUP):
                raise OtilError(f"LeRobot gave no answer in {STARTUP:g} s")
            answer = self._connection.recv_bytes()
        except (EOFError, OSError) as error:
            raise OtilError("LeRobot's process has ended") from error
        if answer.startswith(lerobot_worker.ERROR.encode()):
            cause = answer.decode().removeprefix(lerobot_worker.ERROR)
            raise OtilError(
                f"{self._python} cannot run {self.checkpoint.folder} ({cause}). "
                f"{PYTHON} names the Python that has LeRobot"
            )
        return self.checkpoint.command(safetensors.numpy.load(answer)["action"])


class LiveLeRobotPlayer(LeRobotPlayer):
    """Never delays a tick: a command answers the tick before. While it plans, the robot holds."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        if (loose := layout.is_position & (layout.anchors < 0)).any():
            name = layout.action_names[loose.argmax()]
            raise OtilError(f"{name} could not be held while LeRobot plans: it needs `measured`")
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[Floats] | None = None
        self._last: Floats | None = None
        self._since = 0.0
        super().__init__(folder, layout)

    def reset(self) -> None:
        super().reset()
        self._last = None

    def act(self, state: Floats | Mapping[str, Any]) -> Floats:
        (whole, images), layout = self._parts(state), self._layout
        command = layout.holding(whole @ layout.anchor_matrix if self._last is None else self._last)
        if self._pending and not self._pending.done():
            if time.monotonic() - self._since > PATIENCE:
                raise OtilError(f"LeRobot has given no action for {PATIENCE:g} s")
        else:
            if self._pending and not self._is_fresh:  # Else it answers a time before the cut.
                command = self._pending.result()
            self._pending = self._thread.submit(self._ask, whole.copy(), images, self._is_fresh)
            self._since, self._is_fresh = time.monotonic(), False
        self._last = command
        return command


def _end(process: "subprocess.Popen[bytes]", connection: Any) -> None:
    process.kill()
    process.wait()
    connection.close()
