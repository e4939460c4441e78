"""Writes one standard rosbag2 for each episode, and never overwrites or deletes one."""

import os
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import yaml
from mcap.writer import Writer

from otil_ros.demos.load import DISCARDED
from otil_ros.robot.messages import MessageType

_FORMAT = "1"


class BagWriter:
    """The next numbered bag in a folder. All that is flushed survives a crash."""

    def __init__(self, folder: Path, types: dict[str, MessageType]) -> None:
        self.path = _claim(folder)
        self._name = f"{self.path.name}_0.mcap"
        self._file = (self.path / self._name).open("xb")
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2")
        self._writer.add_metadata("otil_ros", {"format": _FORMAT})
        self._types = types
        self._channels = {}
        for topic, kind in types.items():
            schema = self._writer.register_schema(kind.name, "ros2msg", kind.definition.encode())
            qos = {"offered_qos_profiles": ""}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, qos)
        self.counts: Counter[str] = Counter()
        self._first = self._last = 0

    def write(self, topic: str, time: int, data: bytes) -> None:
        """Add a message as it was received, at `time` nanoseconds."""
        self._writer.add_message(self._channels[topic], time, data, time)
        self._first, self._last = self._first if self.counts else time, time
        self.counts[topic] += 1

    @property
    def seconds(self) -> float:
        return (self._last - self._first) / 1e9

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
                    "type": kind.name,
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
    """Move a bag aside, where it no longer counts as a demo. Moving it back restores it."""
    aside = bag.parent / DISCARDED / bag.name
    aside.parent.mkdir(exist_ok=True)
    return bag.rename(aside)
