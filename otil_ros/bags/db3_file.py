"""A rosbag2 SQLite file."""

import sqlite3
from functools import partial

import numpy as np

from otil_ros.bags.topics import Bag, Times, Topic
from otil_ros.errors import DamagedError

WINDOW = 2**16
# One text for many rows comes out several times faster than the rows do.
_ROWS = (
    "SELECT group_concat(id), group_concat(topic_id), group_concat(timestamp) "
    "FROM (SELECT id, topic_id, timestamp FROM messages WHERE id > ? ORDER BY id LIMIT ?)"
)


def read_db3(db: sqlite3.Connection, name: str) -> Bag:
    db.execute("PRAGMA writable_schema = ON")  # Or SQLite refuses a file that is cut off.
    bag, listed = Bag(), db.execute("SELECT id, name, type FROM topics").fetchall()
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
        bag.definitions.update(
            db.execute(
                "SELECT topic_type, encoded_message_definition FROM message_definitions "
                "WHERE encoding = 'ros2msg'"
            )
        )
    parts, last, window = [np.empty((3, 0), np.int64)], -1, WINDOW
    while window:
        try:
            columns = db.execute(_ROWS, (last, window)).fetchone()
            if columns[0] is None:
                break
            found = np.array([np.fromstring(text, np.int64, sep=",") for text in columns])
            if (np.diff(found[0], prepend=last) <= 0).any():
                raise ValueError("its rows are out of order")
        except (sqlite3.DatabaseError, TypeError, ValueError):  # Close in on the damage.
            bag.cut_off, window = [name], window // 2
            continue
        parts.append(found)
        last = int(found[0, -1])
    rows, keys, times = np.hstack(parts)
    for key, topic, kind in listed:
        own = rows[keys == key]
        bag.topics[str(topic)] = Topic(
            str(kind), times[keys == key], partial(_fetch, db, name, own), partial(_where, own)
        )
    return bag


def _where(rows: Times, at: int) -> tuple[int, ...]:
    return (int(rows[at]),)


def _fetch(db: sqlite3.Connection, name: str, rows: Times, at: int) -> bytes:
    try:
        return bytes(
            *db.execute("SELECT data FROM messages WHERE id = ?", (int(rows[at]),)).fetchone()
        )
    except (sqlite3.DatabaseError, TypeError) as error:
        raise DamagedError(name, "a message cannot be read") from error
