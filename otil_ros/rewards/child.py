"""Solves a large transport problem in a process of its own, which gives all its memory back."""

import io
import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.rewards.transport import least_cost

FEW = 1500  # Points. So few need little memory, and less time than a process takes to start.


def least_cost_in_child(sources: Floats, sinks: Floats, supply: Indices, demand: Indices) -> float:
    """As `least_cost`. The child ends when this process does, however that ends."""
    if len(sources) + len(sinks) <= FEW:
        return least_cost(sources, sinks, supply, demand)
    data = io.BytesIO()
    np.savez(data, sources=sources, sinks=sinks, supply=supply, demand=demand)
    ours, theirs = Pipe()
    with ours, theirs:
        command = [sys.executable, "-m", __name__]
        child = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        theirs.close()
        try:
            ours.send_bytes(data.getbuffer())
            return float(ours.recv_bytes())
        except (EOFError, OSError) as error:
            raise OtilError("the exact distance was not found: its process ended") from error
        finally:
            child.kill()
            child.wait()


def _serve(parent: Connection) -> None:
    def end_with_parent() -> None:
        parent.poll(None)
        os._exit(0)

    arrays = np.load(io.BytesIO(parent.recv_bytes()))
    threading.Thread(target=end_with_parent, daemon=True).start()
    parent.send_bytes(repr(least_cost(**arrays)).encode())


if __name__ == "__main__":
    with suppress(EOFError, OSError):  # The parent has ended.
        _serve(Connection(0))
