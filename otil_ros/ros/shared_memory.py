"""Keeps the processes that command a robot off Fast DDS's shared memory.

Whoever writes to a reader through shared memory holds a lock of that reader's. If it is killed
just then, every other writer waits a second or more for the lock, and so does the watchdog's stop.
UDP has no such lock.
"""

import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy

_TOO_SMALL = 2**18  # Bytes. Fast DDS asks for twice as many.
_LOG_SECONDS = 0.05  # It logs from a thread of its own.


@contextmanager
def without_shared_memory() -> Iterator[None]:
    """Make a process's first node in here. No other thread may be writing a file.

    On localhost, ROS adds shared memory whatever a profile or FASTDDS_BUILTIN_TRANSPORTS says. So
    its segment is denied by a limit on the size of files, which leaves the other transports and
    the user's discovery as they are. The errors that Fast DDS logs about it are not shown.
    """
    if not rclpy.get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        yield
        return
    limits, stderr = resource.getrlimit(resource.RLIMIT_FSIZE), os.dup(2)
    least = min(limit for limit in (_TOO_SMALL, limits[0]) if limit != resource.RLIM_INFINITY)
    sys.stderr.flush()
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (least, limits[1]))
    try:
        yield
        time.sleep(_LOG_SECONDS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        os.dup2(stderr, 2)
        os.close(stderr)
