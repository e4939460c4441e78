"""Two simulated robots and a learner, each in a network namespace of its own.

This process is the only wire between the three: it loses 2% of the frames, delays the rest by
20 ms, and passes none for 10 s. It needs `unshare`, `ip` and /dev/net/tun.
"""

import fcntl
import os
import random
import select
import struct
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path

from otil_ros.episodes.archive import Archive
from otil_ros.runs.journal import Journal
from otil_ros.runs.run import Run

LOSS, DELAY, PARTITION, STEPS = 0.02, 0.02, (15.0, 25.0), 1200
ROBOTS = ("left", "right")
_TUNSETIFF, _TAP = 0x400454CA, 0x1002


def host(name: str, folder: Path) -> None:
    """What runs in one namespace."""
    from rig import rig
    from std_msgs.msg import UInt8MultiArray

    from otil_ros.ros.domain import isolate

    isolate()
    with rig() as graph:
        if name in ROBOTS:  # The simulated robot itself stays on its host.
            graph.start("sim", "-r", f"__ns:=/{name}", robot="dock")
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        if name not in ROBOTS:
            settings = {"demos": graph.demos("dock"), "out": folder / "run", "steps": STEPS}
            learner = graph.start("learner", robot="dock", robots=" ".join(ROBOTS), **settings)
            sys.exit(learner.popen.wait(600))

        def keep(message: UInt8MultiArray) -> None:
            [episode] = Archive.from_bytes(bytes(message.data), name).episodes
            (folder / f"{episode.name}.sent").write_text(str(len(episode)))

        graph.node.create_subscription(UInt8MultiArray, f"{name}/otil/episode", keep, 100)
        graph.start("bridge", "-r", f"__ns:=/{name}", robot="dock")
        graph.keep_armed((folder / "done").exists, f"{name}/")


def plug(number: int, name: str, folder: Path, stack: ExitStack) -> tuple[int, subprocess.Popen]:
    """Start a host, with shared memory of its own, and return the other end of its one cable."""
    tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH", b"cable", _TAP))
    setup = (
        "echo; read _; mount -t tmpfs none /dev/shm; ip link set lo up; ip link set cable up; "
        f'ip addr add 10.77.0.{number}/24 dev cable; ip route add 224.0.0.0/4 dev cable; exec "$@"'
    )
    command = ["unshare", "-nm", "sh", "-ec", setup, "sh", sys.executable, __file__, name, folder]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    stack.callback(process.terminate)
    process.stdout.readline()
    subprocess.run(["ip", "link", "set", "cable", "netns", str(process.pid)], check=True)
    process.stdin.write(b"\n")
    process.stdin.close()
    return tap, process


def wire(folder: Path) -> None:
    with ExitStack() as stack:
        names = enumerate(("learner", *ROBOTS), 1)
        taps, hosts = zip(*(plug(*each, folder, stack) for each in names), strict=True)
        flying: deque[tuple[float, int, bytes]] = deque()
        rng, began, lost, passed = random.Random(0), None, 0, 0
        while hosts[0].poll() is None:
            for tap in select.select(taps, [], [], 0.001)[0]:
                try:
                    frame, now = os.read(tap, 65536), time.monotonic()
                except OSError:  # That host has ended.
                    continue
                began = began or (now if any(folder.glob("*.sent")) else None)
                if rng.random() < LOSS or (began and PARTITION[0] < now - began < PARTITION[1]):
                    lost += 1
                else:
                    flying += [(now + DELAY, other, frame) for other in taps if other != tap]
                    passed += 1
            while flying and flying[0][0] < time.monotonic():
                try:
                    os.write(*list(flying.popleft())[1:])
                except OSError:  # That host's cable is not up.
                    continue
        seconds, sent = time.monotonic() - began, sorted(folder.glob("*.sent"))
        (folder / "done").touch()
        for process in hosts:
            process.wait(60)
    run = Run(folder / "run")
    got = {episode.name: len(episode) for episode in Journal(run).episodes()}
    whole = [path for path in sent if got.get(path.stem) == int(path.read_text())]
    lasts = {name[:8]: name for name in sorted(got)}
    late = [path for path in sent if path.stem > lasts[path.stem[:8]]]
    print(
        f"The learner ended with status {hosts[0].returncode} at step {run.history[-1]['steps']}, "
        f"{seconds:.0f} s after the first episode. Frames: {passed:,} passed, {lost:,} lost.\n"
        f"Episodes: {len(sent)} sent by {len(lasts)} robots; {len(whole)} received whole, "
        f"{Journal(run).dropped} counted as dropped, {len(late)} after the learner had its steps."
    )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        host(sys.argv[1], Path(sys.argv[2]))
    elif len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as scratch:
            wire(Path(scratch))
    else:  # The wire gets a namespace too, so that nothing touches this machine's network.
        sys.exit(subprocess.call(["unshare", "-rn", sys.executable, __file__, "wire"]))
