"""Opens a rosbag2 from its storage files. Its metadata is never needed."""

import re
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import zstandard

from otil_ros.bags.db3_file import read_db3
from otil_ros.bags.mcap_file import McapFile
from otil_ros.bags.topics import Bag, Topic, joined
from otil_ros.errors import OtilError

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


class Unreadable(OtilError):
    """A bag from which nothing can be had, as a crash leaves one that had only just begun."""


@contextmanager
def open_bag(files: list[Path]) -> Iterator[Bag]:
    bag, failures = Bag(), []
    parts: defaultdict[str, list[Topic]] = defaultdict(list)
    with ExitStack() as stack:
        for number, file in enumerate(files):
            try:
                found = _open(file, stack)
            except (sqlite3.Error, zstandard.ZstdError, ValueError) as error:
                failures.append(f"{file} cannot be read as a bag: {error}")
                found = Bag(cut_off=[file.name])
            bag.definitions |= found.definitions
            bag.cut_off += found.cut_off
            for name, topic in found.topics.items():
                parts[name].append(replace(topic, where=partial(_in_file, number, topic.where)))
        if len(failures) == len(files):
            raise Unreadable(failures[0])
        for name, each in parts.items():
            topic = joined(each)
            kind = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", topic.type)  # As the first bags had it.
            bag.topics[name] = replace(topic, type=kind, fetch=partial(_inflated, topic.fetch))
        yield bag


def _in_file(number: int, where: Callable[[int], tuple[int, ...]], at: int) -> tuple[int, ...]:
    return number, *where(at)


def _open(file: Path, stack: ExitStack) -> Bag:
    """A file that must be unpacked, or has a journal to replay, is read from a scratch copy."""
    journal, plain = file.with_name(file.name + "-wal"), file
    has_journal = journal.exists() and journal.stat().st_size > 0
    if file.suffix == ".zstd" or has_journal:
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag")
    if file.suffix == ".zstd":
        with file.open("rb") as packed, plain.open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
    elif has_journal:
        shutil.copyfile(file, plain)
        shutil.copyfile(journal, f"{plain}-wal")
    if file.name.removesuffix(".zstd").endswith(".mcap"):
        return McapFile(stack.enter_context(plain.open("rb")), file.name).bag()
    # `immutable` lets SQLite open a file in a read-only folder, but makes it skip the journal.
    address = f"{plain.absolute().as_uri()}?{'mode=rw' if has_journal else 'immutable=1'}"
    return read_db3(stack.enter_context(closing(sqlite3.connect(address, uri=True))), file.name)


def _inflated(fetch: Callable[[int], bytes], at: int) -> bytes:
    """rosbag2 can also compress each message by itself."""
    if not (data := fetch(at)).startswith(zstandard.FRAME_HEADER):
        return data
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    except zstandard.ZstdError as error:
        raise OtilError("a message cannot be unpacked") from error
