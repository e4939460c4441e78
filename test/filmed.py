"""Scripted demos of `push` from a simulated camera that the model has wrong. They are made once."""

import runpy
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from otil_ros.demos.load import load_demos
from otil_ros.robot.file import load_robot
from otil_ros.vision.binding import encoder_of

KEY = "front/image_raw/compressed"


@cache
def filmed():
    scenes = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "scenes.py"))
    keep = tempfile.TemporaryDirectory()
    plain = scenes["camera_robot"]("push", folder := Path(keep.name), (320, 240))
    real = scenes["unseen"](plain, 1)
    scenes["record"](load_robot(real), bags := folder / "demos", 6)
    demos = load_demos([bags], load_robot(plain))
    encoder = encoder_of(demos.layout)
    return SimpleNamespace(**locals(), view=encoder.views[KEY])


@cache
def cloned():
    from otil_ros.cli.train import train
    from otil_ros.learning.plan import Plan
    from otil_ros.sim.target import RobotTarget

    film = filmed()
    train(RobotTarget(film.demos.layout), film.demos, film.folder / "run", Plan("bc"))
    return film.folder / "run"
