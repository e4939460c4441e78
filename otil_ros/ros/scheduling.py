"""Puts a control tick ahead of whatever shares its core. None of it needs privileges."""

import ctypes
import os
import platform
import struct
from contextlib import suppress

SLICE = 300_000  # In ns. A task that wakes interrupts one with a longer slice, from Linux 6.12.
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Python has no call for it, nor glibc before 2.41.
RESET_ON_FORK = 1


def wake_promptly() -> None:
    """For the calling thread. It gets no more of the core, and a real-time policy is left alone."""
    number = SCHED_SETATTR.get(platform.machine())
    if number and os.sched_getscheduler(0) == os.SCHED_OTHER:
        fields = (os.SCHED_OTHER, RESET_ON_FORK, os.nice(0), 0, SLICE, 0, 0)
        ctypes.CDLL(None).syscall(number, 0, struct.pack("IIQiIQQQ", 48, *fields), 0)


def give_way(nice: int = 0) -> None:
    """The calling thread will interrupt no other when it wakes, unless a user chose its policy.

    Call it once DDS has its threads. A reader that is slow to empty shared memory makes every
    other reader lose images too.
    """
    os.nice(nice)
    if os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # A sandbox may refuse, and that must not end a recorder.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
