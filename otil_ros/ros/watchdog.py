"""A small process that stops the robot if the one that drives it dies or freezes."""

import json
import os
import re
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions

from otil_ros.control.stops import STOP_SECONDS, STOPS
from otil_ros.errors import OtilError
from otil_ros.ros.interfaces import ros_class
from otil_ros.ros.shared_memory import without_shared_memory

SILENCE = 0.2  # Seconds without a word from the other process, after which the robot is stopped.
REPORT_SECONDS = 0.04
START_SECONDS, FIND_SECONDS = 30.0, 4.0
_STOP, _ALIVE, _RELEASE = b"S", b"A", b"R"
_TIME = struct.Struct("d")  # A report is the time, and then each topic's count of subscribers.


class Watchdog:
    """The driver's end. It hands over ready-made stop messages, and never waits to do so.

    `topics` are the whole name and the type of the topic of each stop.
    """

    def __init__(self, topics: list[tuple[str, str]], namespace: str) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [sys.executable, "-m", __name__, namespace, json.dumps(topics)]
        with theirs:  # In a session of its own, it outlives a signal to the driver's whole group.
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        self._socket.setblocking(False)
        self._matched, self._reported = bytes(len(topics)), 0.0
        self._told: float | None = None
        self._silence = 0.0

    def wait_until_ready(self, subscribers: Callable[[], list[int]]) -> None:
        select.select([self._socket], [], [], START_SECONDS)
        deadline = time.monotonic() + FIND_SECONDS
        while not self._has_found(subscribers()) and time.monotonic() < deadline:
            time.sleep(STOP_SECONDS)

    def listen(self) -> None:
        with suppress(OSError):
            while report := self._socket.recv(_TIME.size + len(self._matched)):
                [self._reported], self._matched = _TIME.unpack_from(report), report[_TIME.size :]

    def _has_found(self, subscribers: list[int]) -> bool:
        self.listen()
        return all(
            found >= min(n, 255) for found, n in zip(self._matched, subscribers, strict=True)
        )

    def require(self, subscribers: list[int]) -> None:
        """Refuse to drive until its stops would reach as many subscribers as our commands do."""
        if self._process.poll() is not None:
            raise OtilError("the watchdog process has ended: start the node again")
        if not self._has_found(subscribers):
            raise OtilError("the watchdog has not found the robot yet: try again in a moment")

    def hold(self, stops: list[bytes]) -> None:
        """From now on, silence means that these are to be published. With none, it is released."""
        packets = [_STOP + bytes([at]) + data for at, data in enumerate(stops)]
        for packet in packets or [_RELEASE]:
            self._tell(packet)
        self._note_silence()
        self._told = time.monotonic() if stops else None
        self._silence *= bool(stops)

    def feed(self) -> None:
        if self._told:
            self._tell(_ALIVE)
            self._note_silence()
            self._told = time.monotonic()

    def _note_silence(self) -> float:
        """The longest while driving. A stall may end anywhere, also just before a word is sent."""
        if self._told:
            self._silence = max(self._silence, time.monotonic() - self._told)
        return self._silence

    def _tell(self, packet: bytes) -> None:
        with suppress(OSError):  # If it has ended or frozen, `problem` says so.
            self._socket.send(packet)

    @property
    def may_have_stopped(self) -> bool:
        return self._note_silence() > SILENCE - STOP_SECONDS

    def stall(self) -> str | None:
        if (silence := self._note_silence()) > SILENCE:
            return f"the process stalled for {silence:.2f} s, and the watchdog stopped the robot"
        return None

    def problem(self) -> str | None:
        if stall := self.stall():
            return stall
        now = time.monotonic()
        if self._process.poll() is not None:
            return "the watchdog process has ended"
        if now - self._reported > SILENCE:
            self.listen()
        return "the watchdog is silent" if now - self._reported > SILENCE else None

    def close(self) -> None:
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)


def _is_being_killed() -> bool:
    """On a busy computer, the driver's socket closes long after SIGKILL is sent to it."""
    with suppress(OSError):
        status = Path(f"/proc/{os.getppid()}/status").read_bytes()
        if pending := re.search(rb"ShdPnd:\s*(\w+)", status):
            return bool(int(pending[1], 16) >> (signal.SIGKILL - 1) & 1)
    return False


def _guard(driver: socket.socket, node: Any, publishers: list[Any]) -> None:
    stops: dict[int, bytes] = {}
    packet, reported, heard = None, 0.0, 0.0
    while packet != b"":
        if (now := time.monotonic()) - reported >= REPORT_SECONDS:
            counts = bytes(min(each.get_subscription_count(), 255) for each in publishers)
            with suppress(OSError):
                driver.send(_TIME.pack(reported := now) + counts, socket.MSG_DONTWAIT)
        wait = min(heard + SILENCE - now, REPORT_SECONDS) if stops else REPORT_SECONDS
        try:
            packet = (
                driver.recv(2**16) if select.select([driver], [], [], max(wait, 0))[0] else None
            )
        except ConnectionResetError:  # The driver's last words are still to be read.
            continue
        if packet:
            heard = time.monotonic()
            if packet == _RELEASE:
                stops.clear()
            elif packet.startswith(_STOP):
                stops[packet[1]] = packet[2:]
        elif stops and (packet == b"" or time.monotonic() - heard >= SILENCE or _is_being_killed()):
            for _ in range(STOPS):
                for at, data in stops.items():
                    publishers[at].publish(data)
                time.sleep(STOP_SECONDS)
            stops.clear()
            node.get_logger().error("the driving process died or froze, so the robot was stopped")
    for publisher in publishers:
        publisher.wait_for_all_acked(Duration(seconds=1))


def main(namespace: str, topics: str) -> None:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    with without_shared_memory():
        node = rclpy.create_node(
            "otil_watchdog", namespace=namespace, start_parameter_services=False
        )
    publishers = [node.create_publisher(ros_class(k), name, 1) for name, k in json.loads(topics)]
    _guard(socket.socket(fileno=sys.stdin.fileno()), node, publishers)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
