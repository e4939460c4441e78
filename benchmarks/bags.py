"""Loads large bags, each in a process of its own, beside decoding every message with rosbags."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from otil_ros.demos.load import load_demos
from otil_ros.robot.file import load_robot
from otil_ros.robot.messages import message_type, set_time

ROBOT = load_robot("ur5e").model_copy(update={"rate": 20.0, "action": [], "takeover": None})
JOINTS, IMAGE = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Image"


def messages(seconds: float, has_camera: bool) -> Iterator[tuple[str, int, bytes]]:
    """Joint states at 500 Hz; and 640 by 480 images at 25 Hz."""
    state, image = message_type(JOINTS).blank(), message_type(IMAGE).blank()
    state.name = ROBOT.state[0].joints
    image.data = np.random.default_rng(0).integers(256, size=640 * 480 * 3, dtype=np.uint8)
    picture = message_type(IMAGE).encode(image)
    for tick in range(int(seconds * 500)):
        set_time(state.header.stamp, 1e9 + tick / 500)
        state.position = state.velocity = state.effort = np.sin(tick / 500 + np.arange(6.0))
        yield JOINTS, 10**18 + tick * 2 * 10**6, message_type(JOINTS).encode(state)
        if has_camera and tick % 20 == 0:
            yield IMAGE, 10**18 + tick * 2 * 10**6, picture


def write(path: Path, plugin: StoragePlugin, seconds: float, has_camera: bool) -> None:
    store = get_typestore(Stores.ROS2_JAZZY)
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        names = {JOINTS: "/joint_states", IMAGE: "/camera/image"}
        topics = {k: writer.add_connection(name, k, typestore=store) for k, name in names.items()}
        for kind, when, data in messages(seconds, has_camera):
            writer.write(topics[kind], when, data)


def read(how: str, path: Path) -> None:
    start = time.perf_counter()
    if how == "ours":
        load_demos([path], ROBOT)
    else:
        with AnyReader([path]) as reader:
            wanted = [each for each in reader.connections if each.msgtype == JOINTS]
            for connection, _, data in reader.messages(wanted):
                reader.deserialize(data, connection.msgtype)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(f"{time.perf_counter() - start:.2f} s, {peak / 1024:.0f} MB", end="")


def main() -> None:
    print("| Bag | Size | Ours | rosbags |")
    for plugin in StoragePlugin:
        for name, seconds in (("6 minutes", 360), ("An hour", 3600), ("With a camera", 87)):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "bag")
                write(path, plugin, seconds, "camera" in name)
                cells = [f"{sum(file.stat().st_size for file in path.iterdir()) / 1e9:.2f} GB"]
                for how in ("ours", "rosbags"):
                    cells.append(
                        subprocess.check_output([sys.executable, __file__, how, path], text=True)
                    )
            print(f"| {name}, {plugin.name.lower()} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    read(sys.argv[1], Path(sys.argv[2])) if sys.argv[1:] else main()
