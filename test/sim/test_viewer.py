import os
import shutil
import subprocess
import sys

import pytest

WATCH = """
import numpy as np
from otil_ros.sim.env import SimEnv
from otil_ros.sim.viewer import Viewed

def play(env):
    env.reset(seed=0)
    return [env.step(np.array([0.3, 1.0]))[0] for _ in range(3)]

with Viewed(SimEnv("dock")) as env:
    print(np.array_equal(play(env), play(SimEnv("dock"))))
"""


def watch(*prefix):
    env = {k: v for k, v in os.environ.items() if not k.endswith("DISPLAY")}
    command = [*prefix, sys.executable, "-c", WATCH]
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=120, check=False
    )


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="there is no virtual screen")
def test_watching_changes_nothing_and_ends_cleanly():
    done = watch("xvfb-run", "-a", "-s", "-screen 0 320x240x24")
    assert (done.returncode, done.stdout) == (0, "True\n")


def test_with_no_screen_it_says_so():
    assert "OtilError: the viewer needs a screen" in watch().stderr
