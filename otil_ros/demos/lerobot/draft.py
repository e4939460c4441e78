"""Drafts a robot file for a LeRobot data set."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from otil_ros.demos.lerobot.dataset import ACTION, STATE, Column, DataSet
from otil_ros.demos.lerobot.mapping import Mapping
from otil_ros.demos.lerobot.names import quantity
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.robot.layout import Layout

RATE = 20


class LeRobotDraft:
    """The preset that the data set's `robot_type` names, or else its joints on the usual topics."""

    def __init__(self, root: Path) -> None:
        self._dataset = dataset = DataSet(root)
        longest = max(rows.stop - rows.start for rows in dataset.episodes.values())
        self._keys = self._preset() or self._joints()
        self._keys["horizon"] = math.ceil(longest / dataset.fps)

    def robot(self, name: str = "robot") -> dict[str, Any]:
        return {"version": 1, "name": name} | self._keys

    def text(self, name: str) -> str:
        lines = ["# A data set names no topics: check these against your robot, with `otil check`."]
        lines += yaml.safe_dump(
            self.robot(name), sort_keys=False, default_flow_style=None, width=100
        ).splitlines()
        if not all("low" in entry for entry in self._keys["action"]):
            lines += ["# The command needs `low`, `high` and `max_speed`, in radians."]
        for key in self._dataset.cameras:
            topic = re.sub(r"\W", "_", key.rpartition(".")[2], flags=re.ASCII)
            entry = f"{{topic: {topic}/image_raw, type: sensor_msgs/msg/Image}}"
            lines += [f"# To use a camera, add to `state`: - {entry}"]
        return "\n".join(lines)

    def _preset(self) -> dict[str, Any] | None:
        name = str(self._dataset.info.get("robot_type")).partition("_")[0].replace("-", "")
        if name in {preset.stem for preset in PRESETS.glob("*.yaml")}:
            with suppress(OtilError):
                Mapping(self._dataset, Layout(robot := load_robot(PRESETS / f"{name}.yaml")))
                return robot.model_dump(mode="json", exclude_defaults=True, exclude={"name", "sim"})
        return None

    def _joints(self) -> dict[str, Any]:
        sensed, commanded = (_joint_names(self._dataset.of(key)) for key in (STATE, ACTION))
        if not sensed:
            raise OtilError(f"{self._dataset.root} has no joint positions in {STATE}: give --robot")
        state = {"topic": "joint_states", "type": "sensor_msgs/msg/JointState", "joints": sensed}
        action = {"topic": "commands", "type": "std_msgs/msg/Float64MultiArray"}
        action_keys = action | {"joints": commanded, "mode": "position"}
        return {
            "rate": min(self._dataset.fps, RATE),
            "horizon": None,
            "state": [state],
            "action": [action_keys] if commanded else [],
        }


def _joint_names(columns: list[Column]) -> list[str]:
    """Numbers that are our own export of another topic, such as `odom:x`, are left out."""
    return [
        (each.name or f"j{each.index}").removesuffix(".pos").removesuffix(".position")
        for each in columns
        if quantity(each) in (None, Kind.POSITION) and ":" not in (each.name or "")
    ]
