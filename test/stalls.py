"""Tells a stall of the whole machine from a fault of the code under test."""

import subprocess
import sys
from contextlib import contextmanager

# Half of the silence at which a bridge disarms. The watcher is a process of its own, which nothing
# in the test can hold up.
STALL = 0.1
_WATCHER = """
import select, sys, time
longest, before = 0.0, time.monotonic()
while not select.select([sys.stdin], [], [], 0.01)[0]:
    longest, before = max(longest, time.monotonic() - before), time.monotonic()
print(max(longest, time.monotonic() - before))
"""


class MachineStalled(Exception):
    """A test failed, and the machine stalled while it ran."""


@contextmanager
def blaming_stalls():
    """A failure inside becomes MachineStalled, if there was a stall. Yields the watcher."""
    command = [sys.executable, "-I", "-S", "-c", _WATCHER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watcher:
        try:
            yield watcher
        except Exception as error:
            if (longest := float(watcher.communicate(b"\n")[0])) > STALL:
                raise MachineStalled(f"for {longest:.2f} s") from error
            raise
        finally:
            watcher.kill()
