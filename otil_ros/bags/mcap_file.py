"""An mcap file, read from the front, so that one with no end gives all that was flushed.

mcap's own readers make an object of every message. This one takes each topic's times from the
index after each chunk, and opens a chunk only for a message that is asked for.
"""

import io
import struct
import zlib
from array import array
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache, partial
from typing import BinaryIO

import numpy as np
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Schema
from mcap.stream_reader import get_chunk_data_stream

from otil_ros.bags.topics import Bag, Times, Topic, joined
from otil_ros.errors import DamagedError

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK = 2**31
_HEAD = struct.Struct("<BQ")  # A record's opcode and length.
_MESSAGE = struct.Struct("<HIQQ")  # Its channel, sequence, and log and publish times.
_START = struct.Struct("<BQH4xQ8x")  # Both, with only the channel and the log time.
_CHUNK = struct.Struct("<QQQII")  # Up to the length of its compression's name.
_DAMAGE = (McapError, struct.error, zstandard.ZstdError, RuntimeError, ValueError, KeyError)
_FILE = 0  # In place of a chunk's position: the message lies in the file itself.


class McapFile:
    def __init__(self, file: BinaryIO, name: str) -> None:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("it is not an mcap file")
        self._file, self._name = file, name
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        # For each channel: the time, the chunk and the offset in it, of each message.
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._opened = lru_cache(maxsize=4)(self._open)
        self._sound: dict[int, bool] = {}  # For each chunk that was checked against its CRC.
        self._skimmed: list[int] = []
        self._is_whole = True
        try:
            self._scan(file, _FILE, len(MAGIC))
        except _DAMAGE:
            self._is_whole = False
        for chunk in self._skimmed:  # A channel may be defined long before its first message.
            with suppress(*_DAMAGE):
                if not self._places.keys() <= self._channels.keys():
                    self._skim(chunk, set(self._places))

    def bag(self) -> Bag:
        bag = Bag(cut_off=[] if self._is_whole else [self._name])
        parts: defaultdict[str, list[Topic]] = defaultdict(list)
        for key, channel in self._channels.items():
            schema = self._schemas.get(channel.schema_id)
            kind = schema.name if schema else "no type"
            if channel.message_encoding != "cdr":
                kind += f" in {channel.message_encoding}"
            elif schema and schema.encoding == "ros2msg":
                bag.definitions[kind] = schema.data.decode(errors="replace")
            places = np.frombuffer(self._places[key], np.int64).reshape(-1, 3)
            fetch, where = partial(self._fetch, key, places), partial(_where, places)
            parts[channel.topic].append(Topic(kind, places[:, 0], fetch, where))
        bag.topics = {topic: joined(each) for topic, each in parts.items()}
        return bag

    def _scan(self, stream: BinaryIO, chunk: int, at: int) -> None:
        """Note the records of the file, or of a chunk. It raises where the file is cut off."""
        size = stream.seek(0, io.SEEK_END)
        latest, indexed = _FILE, {}  # The last chunk, and the indexes that have followed it.
        try:
            while chunk == _FILE or at < size:
                stream.seek(at)
                opcode, length = _HEAD.unpack(stream.read(_HEAD.size))
                if at + _HEAD.size + length > size or not opcode:
                    raise ValueError("it is cut off")
                if opcode == Opcode.MESSAGE_INDEX:
                    key, count = struct.unpack("<HI", stream.read(6))
                    indexed[key] = np.frombuffer(stream.read(count), "<i8").reshape(-1, 2)
                elif latest:
                    self._note_chunk(latest, indexed)
                    latest, indexed = _FILE, {}
                    continue
                elif opcode == Opcode.MESSAGE:
                    key, _, time, _ = _MESSAGE.unpack(stream.read(_MESSAGE.size))
                    self._places[key].extend((time % 2**63, chunk, at))
                elif opcode == Opcode.CHUNK:
                    latest = at
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                    self._define(opcode, stream)
                elif opcode == Opcode.FOOTER:
                    return
                at += _HEAD.size + length
        finally:
            if latest:  # Its indexes may be cut off.
                self._note_chunk(latest, {})

    def _define(self, opcode: int, stream: BinaryIO) -> None:
        """The first definition counts: its copy at the end of the file has no CRC of its own."""
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(ReadDataStream(stream))
            self._schemas.setdefault(schema.id, schema)
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(ReadDataStream(stream))
            self._channels.setdefault(channel.id, channel)

    def _skim(self, chunk: int, keys: set[int]) -> None:
        """Take a chunk's definitions, until these channels have theirs."""
        records, at = self._unpack(chunk), 0
        stream = io.BytesIO(records)
        while at < len(records) and not keys <= self._channels.keys():
            opcode, length = _HEAD.unpack_from(records, at)
            stream.seek(at + _HEAD.size)
            self._define(opcode, stream)
            at += _HEAD.size + length

    def _note_chunk(self, chunk: int, indexed: dict[int, Times]) -> None:
        self._file.seek(chunk + _HEAD.size)
        first, last = struct.unpack("<qq", self._file.read(16))
        fits = all(((first <= e[:, 0]) & (e[:, 0] <= last)).all() for e in indexed.values())
        try:
            if not (indexed and fits):  # It has no index that can be trusted.
                return self._scan(io.BytesIO(self._unpack(chunk)), chunk, 0)
            if not indexed.keys() <= self._channels.keys():
                self._skimmed.append(chunk)
                self._skim(chunk, set(indexed))
        except _DAMAGE:  # Its index still says which messages are lost.
            self._is_whole = False
        for key, entries in indexed.items() if fits else ():
            self._places[key].frombytes(np.insert(entries, 1, chunk, axis=1).tobytes())

    def _unpack(self, chunk: int) -> bytes:
        self._file.seek(chunk + _HEAD.size)
        record = Chunk.read(ReadDataStream(self._file))
        if record.uncompressed_size > MAX_CHUNK:
            raise ValueError("a chunk is too large")
        stream, length = get_chunk_data_stream(record, validate_crc=True)
        return stream.read(length)

    def _open(self, chunk: int) -> tuple[BinaryIO, int]:
        """A stream that holds a chunk's records, and where in it they start."""
        if chunk == _FILE:
            return self._file, 0
        self._file.seek(chunk + _HEAD.size)
        *_, size, crc, is_packed = _CHUNK.unpack(self._file.read(_CHUNK.size))
        first = chunk + _HEAD.size + _CHUNK.size + 8
        if crc and not is_packed and chunk not in self._sound:
            self._file.seek(first)
            self._sound[chunk] = size <= MAX_CHUNK and zlib.crc32(self._file.read(size)) == crc
        if not self._sound.get(chunk, True):
            raise ValueError("its CRC differs")
        if not is_packed:
            return self._file, first
        self._sound[chunk] = False  # So that one that fails is unpacked only once.
        records = io.BytesIO(self._unpack(chunk))
        del self._sound[chunk]
        return records, 0

    def _fetch(self, key: int, places: Times, at: int) -> bytes:
        time, chunk, offset = places[at].tolist()
        try:
            stream, first = self._opened(chunk)
            stream.seek(first + offset)
            opcode, length, channel, logged = _START.unpack(stream.read(_START.size))
            is_there = opcode == Opcode.MESSAGE and channel == key and logged % 2**63 == time
            if not is_there or not _MESSAGE.size <= length <= MAX_CHUNK:
                raise ValueError("it is not where its index says")
            return stream.read(length - _MESSAGE.size)
        except (*_DAMAGE, OSError, OverflowError) as error:
            raise DamagedError(self._name, "a message is not as it was written") from error


def _where(places: Times, at: int) -> tuple[int, ...]:
    return tuple(places[at, 1:].tolist())
