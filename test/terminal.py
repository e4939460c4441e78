"""Runs `otil teleop` in a terminal of its own."""

import os
import pty
import subprocess
import sys
from contextlib import contextmanager

from support import save_robot


@contextmanager
def teleop(graph, robot, *options):
    """Yields a function that holds a key down, and one that waits for a text to be shown."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    command = [sys.executable, "-m", "otil_ros", "teleop", "--namespace", graph.namespace]
    command += ["--robot", save_robot(graph.folder, robot), *options]
    shown = bytearray()

    def shows(text, seconds=30):
        def has_shown():
            shown.extend(screen.read() or b"")
            return text.encode() in shown

        graph.wait(has_shown, f"the terminal to show {text!r}", seconds)
        shown.clear()

    def hold(key, seconds=0.0):
        for _ in range(round(seconds * 20) + 1):
            os.write(ours, key.encode())
            graph.pause(0.04)

    with (
        open(ours, "rb", 0) as screen,
        subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process,
    ):
        try:
            shows("Esc: quit")
            yield hold, shows
            hold("\x1b")
            graph.wait(lambda: process.poll() is not None, "teleop to end")
            assert process.returncode == 0
        finally:
            process.kill()
            print((shown + (screen.read() or b"")).decode(errors="replace"))
            os.close(theirs)
