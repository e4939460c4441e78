"""A small process that stops the robot if the one that drives it dies or freezes."""

import json
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions

from otil_ros.errors import OtilError
from otil_ros.ros.interfaces import ros_class

SILENCE = 0.2  # Seconds without a word from the driver, after which the robot is stopped.
STOPS, STOP_SECONDS = 3, 0.02  # A controller that subscribes best-effort can lose one.
START_SECONDS, FIND_SECONDS = 30.0, 4.0
_STOP, _ALIVE, _RELEASE = b"S", b"A", b"R"


class Watchdog:
    """The driver's end. It hands over ready-made stop messages, and never waits to do so.

    `topics` are the whole name and the type of each command topic.
    """

    def __init__(self, topics: list[tuple[str, str]], namespace: str) -> None:
        self._link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [sys.executable, "-m", __name__, namespace, json.dumps(topics)]
        with theirs:  # In a session of its own, it outlives a signal to the driver's whole group.
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        self._link.setblocking(False)
        self._matched = bytes(len(topics))
        self._told: float | None = None

    def wait_until_ready(self, subscribers: Callable[[], list[int]]) -> None:
        select.select([self._link], [], [], START_SECONDS)
        deadline = time.monotonic() + FIND_SECONDS
        while not self._has_found(subscribers()) and time.monotonic() < deadline:
            time.sleep(STOP_SECONDS)

    def _has_found(self, subscribers: list[int]) -> bool:
        with suppress(OSError):
            while matched := self._link.recv(len(subscribers)):
                self._matched = matched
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
        """From now on, silence means that these are to be published, one for each topic."""
        for at, data in enumerate(stops):
            self._tell(_STOP + bytes([at]) + data)
        self._told = time.monotonic()

    def feed(self) -> None:
        if self._told:
            self._tell(_ALIVE)
            self._told = time.monotonic()

    def release(self) -> None:
        self._tell(_RELEASE)
        self._told = None

    def _tell(self, packet: bytes) -> None:
        with suppress(OSError):  # If it has ended, `problem` says so.
            self._link.send(packet)

    def problem(self) -> str | None:
        if self._told and (silence := time.monotonic() - self._told) > SILENCE:
            return f"the process stalled for {silence:.2f} s, and the watchdog stopped the robot"
        return None if self._process.poll() is None else "the watchdog process has ended"

    def close(self) -> None:
        self._link.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)


def _guard(link: socket.socket, node: Any, publishers: list[Any]) -> None:
    stops: dict[int, bytes] = {}
    packet, matched = None, None
    while packet != b"":
        counts = bytes(min(each.get_subscription_count(), 255) for each in publishers)
        if counts != matched:
            with suppress(OSError):
                link.send(matched := counts)
        try:
            has_word = select.select([link], [], [], SILENCE if stops else STOP_SECONDS)[0]
            packet = link.recv(2**18) if has_word else None
        except ConnectionResetError:  # The driver's last words are still to be read.
            continue
        if packet == _RELEASE:
            stops.clear()
        elif packet and packet.startswith(_STOP):
            stops[packet[1]] = packet[2:]
        elif stops and not packet:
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
    node = rclpy.create_node("otil_watchdog", namespace=namespace, start_parameter_services=False)
    publishers = [node.create_publisher(ros_class(k), name, 1) for name, k in json.loads(topics)]
    _guard(socket.socket(fileno=sys.stdin.fileno()), node, publishers)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
