"""A trained LeRobot policy's folder, and what its numbers mean on a robot."""

import json
import os
from collections.abc import Mapping as Keyed
from pathlib import Path
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.lerobot.dataset import ACTION, INFO, DataSet
from otil_ros.demos.lerobot.features import is_derived
from otil_ros.demos.lerobot.mapping import Mapping
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout

_WITHIN = (".", "pretrained_model", "checkpoints/last/pretrained_model")


def find_checkpoint(folder: Path) -> Path | None:
    """The policy in a folder that `lerobot-train` wrote, or in one of its checkpoints."""
    for inner in (folder / each for each in _WITHIN):
        if (inner / "config.json").is_file() and (inner / "model.safetensors").is_file():
            return inner
    return None


class Checkpoint:
    """A checkpoint records neither names nor units. Those come from its data set."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self.folder, self.layout = find_checkpoint(folder) or folder, layout
        try:
            config = json.loads((self.folder / "config.json").read_bytes())
            shapes = {key: each["shape"] for key, each in config["input_features"].items()}
            shapes[ACTION] = config["output_features"][ACTION]["shape"]
            dataset = DataSet(self._dataset())
        except OtilError:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise OtilError(f"{folder} cannot be read as a LeRobot policy: {error!r}") from error
        if dataset.fps != layout.robot.rate:
            raise OtilError(
                f"{folder} was trained at {dataset.fps:g} steps a second, and the robot file's "
                f"`rate` is {layout.robot.rate:g}"
            )
        self._mapping = mapping = Mapping(dataset, layout)
        self.task, self.notes = dataset.task, mapping.notes
        topics = {key: topic for topic, key in mapping.cameras.items()}
        self.cameras = {topics[key]: (key, shapes.pop(key)) for key in topics if key in shapes}
        """By topic: the feature, and its channels, height and width."""
        # An observation is picked from the mapped readings, with the state after them.
        places = {column: at for at, column in enumerate(mapping.columns)}
        made = {c.name: at for at, c in enumerate(layout.state_coordinates) if is_derived(c)}
        for column in dataset.columns:
            if column.name in made and not column.is_action:
                places[column] = len(mapping.columns) + made[column.name]
        self._inputs: dict[str, list[int]] = {}
        for key, shape in shapes.items():
            columns = dataset.of(key)
            lacking = [str(each) for each in columns if each not in places] if columns else [key]
            if lacking:
                raise OtilError(f"{folder} uses {', '.join(lacking)}, which the robot file lacks")
            if [len(columns)] != shape:
                raise OtilError(f"{folder} was not trained on {dataset.root}: their {key} differ")
            self._inputs[key] = [places[each] for each in columns]
        del self._inputs[ACTION]
        self._commands = slice(len(mapping.columns) - len(layout.action_names), None)
        commands = mapping.columns[self._commands]
        if other := [each for each in commands if each.feature != ACTION]:
            raise OtilError(f"{folder} gives only `{ACTION}`, and the robot needs {other[0]}")
        self._outputs = [each.index for each in commands]

    def observation(self, state: Floats, frames: Keyed[str, Any]) -> dict[str, Any]:
        """What the policy takes, for a state and for RGB frames by topic."""
        mapping, blank = self._mapping, np.zeros(len(self._outputs))
        ours = np.concatenate([self.layout.readings_of(state), blank])[mapping.places]
        theirs = np.concatenate([(ours - mapping.offset) / mapping.scale, state], dtype=np.float32)
        observation = {key: theirs[places] for key, places in self._inputs.items()}
        for topic, (key, (_, height, width)) in self.cameras.items():
            import cv2

            observation[key] = cv2.resize(
                frames[topic], (width, height), None, 0, 0, cv2.INTER_AREA
            )
        return observation

    def command(self, action: Floats) -> Floats:
        scale, offset = self._mapping.scale[self._commands], self._mapping.offset[self._commands]
        return np.asarray(action[self._outputs] * scale + offset)

    def _dataset(self) -> Path:
        if (spec := self.layout.robot.lerobot) and spec.dataset:
            return Path(spec.dataset)
        places, record = [], self.folder / "train_config.json"
        if record.is_file():
            trained = json.loads(record.read_bytes())["dataset"]
            if root := trained.get("root"):  # It may be relative to where the training ran.
                places = [base / root for base in (*self.folder.absolute().parents, Path())]
            else:
                cache = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")) / "lerobot"
                home = Path(os.environ.get("HF_LEROBOT_HOME", cache)).expanduser()
                places = [home / trained["repo_id"]]
        for place in places:
            if (place / INFO).is_file():
                return place
        raise OtilError(
            f"{self.folder} does not name its joints or units, and the data set that it was "
            "trained on was not found. Give its folder, which needs no videos, in the robot file: "
            "lerobot: {dataset: PATH}"
        )
