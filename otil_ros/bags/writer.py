"""Writes one standard rosbag2 for each episode, and never overwrites or deletes one."""

import os
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import yaml
from mcap.writer import CompressionType, Writer

from otil_ros.bags.names import DISCARDED, natural
from otil_ros.errors import OtilError

_FORMAT = "1"


class BagWriter:
    """The next numbered bag in a folder. All that is flushed survives a crash."""

    def __init__(self, folder: Path) -> None:
        self.path = _claim(folder)
        self._name = f"{self.path.name}_0.mcap"
        self._file = (self.path / self._name).open("xb")
        # Packing a camera's images would hold up the robot's messages.
        self._writer = Writer(self._file, compression=CompressionType.NONE)
        self._writer.start(profile="ros2")
        self._writer.add_metadata("otil_ros", {"format": _FORMAT})
        self._types: dict[str, str] = {}
        self._channels: dict[str, int] = {}
        self.counts: Counter[str] = Counter()
        self._first = self._last = 0

    def add_topic(self, topic: str, kind: str, definition: str) -> None:
        if topic not in self._types:
            schema = self._writer.register_schema(kind, "ros2msg", definition.encode())
            qos = {"offered_qos_profiles": ""}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, qos)
            self._types[topic] = kind

    def write(self, topic: str, time: int, data: bytes) -> None:
        """Add a message as it was received, at `time` nanoseconds."""
        self._writer.add_message(self._channels[topic], time, data, time)
        self._first = min(self._first, time) if self.counts else time
        self._last = max(self._last, time)
        self.counts[topic] += 1

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        with closing(self._file):
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first},
            "duration": {"nanoseconds": self._last - self._first},
            "message_count": self.counts.total(),
        }
        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                },
                "message_count": self.counts[topic],
            }
            for topic, kind in self._types.items()
        ]
        metadata = {
            "version": 5,  # The newest that Humble reads.
            "storage_identifier": "mcap",
            **span,
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **span}],
        }
        text = yaml.dump({"rosbag2_bagfile_information": metadata}, Dumper=_Plain, sort_keys=False)
        (self.path / "metadata.yaml").write_text(text, encoding="utf-8")


class _Plain(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _claim(folder: Path) -> Path:
    names = [path.name for path in (*folder.glob("*"), *folder.glob(f"{DISCARDED}/*"))]
    numbers = [int(match[1]) for name in names if (match := re.fullmatch(r"episode_(\d+)", name))]
    path = folder / f"episode_{max(numbers, default=0) + 1:04d}"
    path.mkdir(parents=True)
    return path


def discard(bag: Path) -> Path:
    """Move a bag aside, where it no longer counts as a demo."""
    aside = bag.parent / DISCARDED / bag.name
    aside.parent.mkdir(exist_ok=True)
    return bag.rename(aside)


def restore(folder: Path) -> Path:
    """Move the highest-numbered discarded bag back."""
    bags = sorted((folder / DISCARDED).glob("episode_*"), key=natural)
    if not bags:
        raise OtilError(f"{folder / DISCARDED} holds no bag")
    if (folder / bags[-1].name).exists():
        raise OtilError(f"{folder / bags[-1].name} exists, and a bag is never overwritten")
    return bags[-1].rename(folder / bags[-1].name)
