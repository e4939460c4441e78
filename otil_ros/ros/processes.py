"""Starts nodes as child processes, and calls their services."""

import ctypes
import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from otil_ros.errors import OtilError
from otil_ros.ros.base import require_utf8

_PR_SET_PDEATHSIG = 1


class Process:
    """One of this package's nodes. It logs to a file, and ends with its parent at the latest."""

    def __init__(self, node: str, log: Path, *ros_args: str, **parameters: Any) -> None:
        self.name, self.log = f"{node}_node", log
        command = [sys.executable, "-m", f"otil_ros.nodes.{node}", "--ros-args", *ros_args]
        for name, value in parameters.items():
            require_utf8(value)
            command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
        prctl = ctypes.CDLL(None).prctl
        with log.open("ab") as file:
            self.popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )

    def require_alive(self) -> None:
        if self.popen.poll() is not None:
            last = (
                self.log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            )
            raise OtilError(f"{self.name} has ended: {last} (see {self.log})")

    def close(self) -> None:
        self.popen.terminate()
        try:
            self.popen.wait(10)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()


class Caller:
    """Waits and calls on a node that the caller spins. No wait is endless."""

    def __init__(self, node: Any, spin_once: Callable[[], None]) -> None:
        self.processes: list[Process] = []
        """While it waits, these must stay alive."""
        self._node, self._spin_once = node, spin_once
        self._clients: dict[str, Any] = {}

    def wait(self, ready: Callable[[], object], what: str, seconds: float = 60.0) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            for process in self.processes:
                process.require_alive()
            if time.monotonic() > deadline:
                raise OtilError(f"gave up waiting for {what} after {seconds:g} s")
            self._spin_once()

    def call(self, service: str) -> tuple[bool, str]:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(Trigger, service)
        client = self._clients[service]
        self.wait(client.service_is_ready, service)
        answer = client.call_async(Trigger.Request())
        self.wait(answer.done, f"an answer from {service}")
        return answer.result().success, answer.result().message

    def insist(self, service: str, seconds: float = 60.0) -> str:
        """Call until it is accepted: a node refuses while it is still finding its topics."""
        deadline = time.monotonic() + seconds
        while True:
            accepted, message = self.call(service)
            if accepted:
                return message
            if time.monotonic() > deadline:
                raise OtilError(f"{service} was refused: {message}")
            self.pause(0.2)

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() >= end, "a pause", seconds + 60)
