"""The robot files of `otil demo --camera`."""

from pathlib import Path

import yaml

from otil_ros.errors import OtilError
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.robot.signals.camera import IMAGE_TYPES


def camera_preset(task: str) -> str:
    """The preset that has cameras in place of a built-in task's poses."""
    tasks = [path.stem.removesuffix("-camera") for path in sorted(PRESETS.glob("*-camera.yaml"))]
    if task not in tasks:
        raise OtilError(f"--camera goes with --robot {' or '.join(tasks)}")
    return f"{task}-camera"


def simulator_file(task: str, folder: Path) -> str:
    """The simulator publishes poses beside the images. Only the scripted operator reads them."""
    robot, seeing = (
        load_robot(n).model_dump(exclude_none=True) for n in (task, camera_preset(task))
    )
    robot["state"] += [entry for entry in seeing["state"] if entry["type"] in IMAGE_TYPES]
    robot["sim"]["cameras"] = seeing["sim"]["cameras"]
    (path := folder / "sim.yaml").write_text(yaml.safe_dump(robot), encoding="utf-8")
    return str(path)
