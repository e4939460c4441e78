"""The raw messages of a rosbag2, from its storage files. Its metadata is never needed."""

import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import zstandard
from mcap import records
from mcap.exceptions import EndOfFile, McapError
from mcap.stream_reader import StreamReader

from otil_ros.errors import OtilError

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


class Raw(NamedTuple):
    time: int
    """When it was received, in nanoseconds."""
    topic: str
    data: bytes


@dataclass
class Bag:
    types: dict[str, str] = field(default_factory=dict)
    """The type of every topic, wanted or not."""
    definitions: dict[str, str] = field(default_factory=dict)
    messages: list[Raw] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def natural(path: Path) -> list[str | int]:
    """A sort key that puts `bag_2` before `bag_10`."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", str(path)))]


def read_bag(files: list[Path], wanted: Callable[[str], bool]) -> Bag:
    """Read the messages of the wanted topics, in the order in which they were received."""
    bag = Bag()
    for file in files:
        with ExitStack() as stack:
            read = _read_mcap if file.name.removesuffix(".zstd").endswith(".mcap") else _read_db3
            count = len(bag.messages)
            try:
                bag.messages.extend(map(_inflate, read(_plain(file, stack), bag, wanted)))
            except (
                McapError,
                struct.error,
                sqlite3.Error,
                zstandard.ZstdError,
                ValueError,
            ) as error:
                if len(bag.messages) == count and not bag.types:
                    problem = "it ends too early" if isinstance(error, EndOfFile) else error
                    raise OtilError(f"{file} cannot be read as a bag: {problem}") from error
                bag.notes.append(f"{file.name} is cut off or damaged, and was read up to there")
    bag.messages.sort(key=lambda raw: raw.time)
    return bag


def _plain(file: Path, stack: ExitStack) -> Path:
    """The file; or a scratch copy, if it must be unpacked or has a journal to replay."""
    journal = file.with_name(file.name + "-wal")
    if file.suffix != ".zstd" and not (journal.exists() and journal.stat().st_size):
        return file
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag")
    if file.suffix == ".zstd":
        with file.open("rb") as packed, copy.open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
    else:
        shutil.copyfile(file, copy)
        shutil.copyfile(journal, f"{copy}-wal")
    return copy


def _inflate(raw: Raw) -> Raw:
    if not raw.data.startswith(zstandard.FRAME_HEADER):
        return raw
    return raw._replace(data=zstandard.ZstdDecompressor().decompressobj().decompress(raw.data))


def _read_mcap(file: Path, bag: Bag, wanted: Callable[[str], bool]) -> Iterator[Raw]:
    """Reads from the front, so that a file with no end gives all that was flushed."""
    schemas: dict[int, str] = {}
    topics: dict[int, str] = {}
    with file.open("rb") as stream:
        for record in StreamReader(stream).records:
            if isinstance(record, records.Message):
                if record.channel_id in topics:
                    yield Raw(record.log_time, topics[record.channel_id], record.data)
            elif isinstance(record, records.Schema):
                schemas[record.id] = record.name
                if record.encoding == "ros2msg":
                    bag.definitions[record.name] = record.data.decode()
            elif isinstance(record, records.Channel):
                bag.types[record.topic] = schemas.get(record.schema_id, "no type")
                if wanted(record.topic):
                    topics[record.id] = record.topic


def _read_db3(file: Path, bag: Bag, wanted: Callable[[str], bool]) -> Iterator[Raw]:
    # `immutable` lets SQLite open a file in a read-only folder, but makes it skip the journal.
    journal = Path(f"{file}-wal")
    mode = "mode=rw" if journal.exists() and journal.stat().st_size else "immutable=1"
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", uri=True)) as db:
        listed = db.execute("SELECT id, name, type FROM topics").fetchall()
        bag.types.update({name: kind for _, name, kind in listed})
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
            bag.definitions.update(
                db.execute(
                    "SELECT topic_type, encoded_message_definition FROM message_definitions "
                    "WHERE encoding = 'ros2msg'"
                )
            )
        topics = {key: name for key, name, _ in listed if wanted(name)}
        marks = ",".join("?" * len(topics))
        query = f"SELECT timestamp, topic_id, data FROM messages WHERE topic_id IN ({marks})"
        for time, key, data in db.execute(query, list(topics)):
            yield Raw(time, topics[key], data)
