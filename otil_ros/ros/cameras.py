"""Encodes images in a process of its own, so that no frame ever delays a tick."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type
from otil_ros.robot.sampler import Sampler
from otil_ros.ros.base import OtilNode, embedded
from otil_ros.ros.scheduling import give_way
from otil_ros.ros.subscriptions import Subscription
from otil_ros.vision.binding import cameras
from otil_ros.vision.encoder import Encoder, View
from otil_ros.vision.watch import OTHER_CLOCK, CameraWatch, Sighting, sighting

PACKET = 4096


class CameraFeed:
    """The node's end. It never sees an image, and never waits."""

    def __init__(self, node: OtilNode, sampler: Sampler, data: bytes) -> None:
        self.encoder = encoder = Encoder.from_bytes(data)
        self._sampler, self._warn = sampler, node.warn_once
        layout = sampler.layout
        specs = {spec.key: spec for spec in layout.robot.state if spec.key in cameras(layout)}
        if specs.keys() != encoder.views.keys():
            raise OtilError(f"the policy's encoder is for {', '.join(encoder.views)}")
        self._watches = {k: CameraWatch(encoder.views[k], s.max_age) for k, s in specs.items()}
        self._spoilt: set[str] = set()
        self._poses = [each.is_pose for each in layout.coordinates[: layout.sensed]]
        topics = {key: (node.resolve_topic_name(s.topic), s.type) for key, s in specs.items()}
        settings = [node.get_name(), node.get_namespace(), node.required("robot"), topics]
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, tempfile.TemporaryFile() as file:
            file.write(data)
            file.seek(0)
            command = [sys.executable, "-m", __name__, str(theirs.fileno()), json.dumps(settings)]
            self._process = subprocess.Popen(command, stdin=file, pass_fds=[theirs.fileno()])
        self._socket.setblocking(False)

    def poll(self, now: float) -> list[str]:
        """Give the sampler the keypoints that have come. Returns the topic of each frame."""
        heard, sampler = [], self._sampler
        with suppress(OSError):
            while packet := self._socket.recv(PACKET):
                key, sent, seen = json.loads(packet)
                came, pose = now - (time.monotonic() - sent), sampler.readings[: len(self._poses)]
                heard.append(key)
                try:
                    keypoints = self._watches[key].hear(Sighting(*seen), came, pose[self._poses])
                    sampler.hear(key, keypoints, came)
                except OtilError as error:
                    self._warn(str(error))
        return heard

    def problem(self) -> str | None:
        is_running = self._process.poll() is None
        return None if is_running else "the process that encodes images has ended: restart the node"

    def begin(self) -> None:
        """Before an episode."""
        self.require_unmoved()
        for watch in self._watches.values():
            watch.restart()

    def end(self) -> None:
        """An episode can leave the robot in a camera's way, and only the reset takes it out."""
        self._spoilt = {key for key, watch in self._watches.items() if watch.is_doubtful}

    def require_unmoved(self, before_reset: bool = False) -> None:
        for key, watch in self._watches.items():
            if watch.is_moved and not (before_reset and key in self._spoilt):
                raise OtilError(
                    f"the camera of {key} has been moved since the demos, or much of its view is "
                    "hidden: put it back as `otil inspect` shows it, or record new demos"
                )

    def close(self) -> None:
        self._socket.close()
        self._process.terminate()
        self._process.wait()


class _Worker(OtilNode):
    """It ends when the node's end of the socket is closed."""

    def __init__(self, link: socket.socket, encoder: Encoder, settings: str) -> None:
        name, namespace, robot, topics = json.loads(settings)
        super().__init__(f"otil_cameras_{name}", **embedded(namespace, robot=robot))
        self._link = link
        self._ages: deque[float] = deque(maxlen=2000)
        self._images = [
            Subscription(self, topic, kind, partial(self._hear, key, kind, encoder.views[key]), 1)
            for key, (topic, kind) in topics.items()
        ]
        self.every(0.25, self._look_around)

    def _hear(self, key: str, kind: str, view: View, data: bytes) -> None:
        seen = sighting(view, message_type(kind).decode(data))
        with suppress(OSError):
            self._link.send(json.dumps([key, time.monotonic(), seen]).encode())
        if seen.stamp and not seen.fault:
            self._ages.append(time.time() - seen.stamp)

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        """The time from a frame's stamp to its keypoints, if the stamps are in wall time."""
        ages = sorted(self._ages)
        shares = {"median": 0.5, "99th percentile": 0.99} if ages and ages[0] < OTHER_CLOCK else {}
        figures = {
            f"{k} delay (ms)": round(1e3 * ages[int(q * len(ages))], 1) for k, q in shares.items()
        }
        return True, "encoding", figures

    def _look_around(self) -> None:
        for subscription in self._images:
            subscription.refresh()
        try:
            self.interrupted |= self._link.recv(1) == b""
        except OSError as error:
            self.interrupted |= not isinstance(error, BlockingIOError)


def main(descriptor: str, settings: str) -> None:
    import cv2

    cv2.setNumThreads(1)
    os.setpgrp()  # Ctrl-C is the node's. In a session of its own, `nice` would count for nothing.
    link = socket.socket(fileno=int(descriptor))
    link.setblocking(False)
    with _Worker(link, Encoder.from_bytes(sys.stdin.buffer.read()), settings) as node:
        give_way(5)
        node.work_until_signalled()


if __name__ == "__main__":
    main(*sys.argv[1:])
