"""An mcap file, read from the front, so that one with no end gives all that was flushed.

mcap's own readers make an object of every message. This one takes each topic's times from the
index after each chunk, and opens a chunk only for a message that is asked for.
"""

import io
import struct
from array import array
from collections import defaultdict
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
from otil_ros.errors import OtilError

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK = 2**31
_HEAD = struct.Struct("<BQ")  # A record's opcode and length.
_MESSAGE = struct.Struct("<HIQQ")  # Its channel, sequence, and log and publish times.
_CHUNK = struct.Struct("<QQQII")  # Up to the length of its compression's name.
_DAMAGE = (McapError, struct.error, zstandard.ZstdError, RuntimeError, ValueError, KeyError)
_FILE = 0  # In place of a chunk's position: the message lies in the file itself.


class McapFile:
    def __init__(self, file: BinaryIO) -> None:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("it is not an mcap file")
        self._file = file
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        # For each channel: the time, the chunk and the offset in it, of each message.
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._opened = lru_cache(maxsize=4)(self._open)
        self._is_whole = True
        try:
            self._scan(file, _FILE, len(MAGIC))
        except _DAMAGE:
            self._is_whole = False

    def bag(self, name: str) -> Bag:
        bag = Bag(cut_off=[] if self._is_whole else [name])
        parts: defaultdict[str, list[Topic]] = defaultdict(list)
        for key, channel in self._channels.items():
            schema = self._schemas.get(channel.schema_id)
            kind = schema.name if schema else "no type"
            if channel.message_encoding != "cdr":
                kind += f" in {channel.message_encoding}"
            elif schema and schema.encoding == "ros2msg":
                bag.definitions[kind] = schema.data.decode(errors="replace")
            places = np.frombuffer(self._places[key], np.int64).reshape(-1, 3)
            parts[channel.topic].append(Topic(kind, places[:, 0], partial(self._fetch, places)))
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
                elif opcode == Opcode.SCHEMA:
                    schema = Schema.read(ReadDataStream(stream))
                    self._schemas[schema.id] = schema
                elif opcode == Opcode.CHANNEL:
                    channel = Channel.read(ReadDataStream(stream))
                    self._channels[channel.id] = channel
                elif opcode == Opcode.FOOTER:
                    return
                at += _HEAD.size + length
        finally:
            if latest:  # Its indexes may be cut off.
                self._note_chunk(latest, {})

    def _note_chunk(self, chunk: int, indexed: dict[int, Times]) -> None:
        if indexed and indexed.keys() <= self._channels.keys():
            for key, entries in indexed.items():
                self._places[key].frombytes(np.insert(entries, 1, chunk, axis=1).tobytes())
        else:  # It defines a channel, or has no index.
            try:
                self._scan(io.BytesIO(self._unpack(chunk)), chunk, 0)
            except _DAMAGE:
                self._is_whole = False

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
        if _CHUNK.unpack(self._file.read(_CHUNK.size))[-1]:
            return io.BytesIO(self._unpack(chunk)), 0
        return self._file, chunk + _HEAD.size + _CHUNK.size + 8

    def _fetch(self, places: Times, at: int) -> bytes:
        _, chunk, offset = places[at].tolist()
        try:
            stream, first = self._opened(chunk)
            stream.seek(first + offset)
            opcode, length = _HEAD.unpack(stream.read(_HEAD.size))
            if opcode != Opcode.MESSAGE or length > MAX_CHUNK:
                raise ValueError("it is not where its index says")
            return stream.read(length)[_MESSAGE.size :]
        except (*_DAMAGE, OSError, OverflowError) as error:
            raise OtilError("a message lies in a damaged part of the file") from error
