"""Reads a robot file, or a preset by its name."""

import os
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from otil_ros.errors import OtilError
from otil_ros.robot.schema import RosNames, Section
from otil_ros.robot.spec import Robot

PRESETS = Path(__file__).parent.parent / "config"
MAX_BYTES, MAX_VALUES = 256 * 1024, 30_000

Schema = TypeVar("Schema", bound=Section)


class _Loader(yaml.SafeLoader):
    """Counts values as its aliases would expand, so that a small file cannot take long.

    It also refuses a repeated key, where PyYAML would silently keep the second limit.
    """

    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self._values = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event, before = self.peek_event(), self._values
        node = super().compose_node(parent, index)
        assert node
        if isinstance(event, yaml.AliasEvent):  # One inside its own anchor has no size yet.
            self._values += self._sizes.get(node, MAX_VALUES)
        else:
            self._values += 1 + (len(node.value) // 64 if isinstance(node.value, str) else 0)
            self._sizes[node] = self._values - before
        if self._values > MAX_VALUES:
            _refuse(f"it has over {MAX_VALUES:,} values, with its aliases written out", event)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                _refuse("a key must be a name, and this is a list or a mapping", key)
            if key.value in seen:
                _refuse(f"`{key.value}` is repeated", key)
            seen.add(key.value)
        return node


def _refuse(cause: str, where: Any) -> NoReturn:
    raise yaml.MarkedYAMLError(None, None, cause, where.start_mark)


def load_robot(name: str | Path) -> Robot:
    """Load the robot file at a path, or the preset of that name."""
    path = find_robot(name)
    if path.stat().st_size > MAX_BYTES:
        raise OtilError(f"{path} is not a robot file: the limit is {MAX_BYTES // 1024} KiB")
    try:
        data = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = f", line {mark.line + 1}" if mark else ""
        is_pasted = mark and "\N{NO-BREAK SPACE}" in (mark.buffer or "")
        hint = "; the file has no-break spaces, so type plain ones" if is_pasted else ""
        raise OtilError(f"{path}{line}: {error.problem}{hint}") from error
    except (RecursionError, ValueError, LookupError, AttributeError) as error:  # `!!bool x`
        raise OtilError(f"{path} is not a robot file: {error}") from error
    except yaml.YAMLError as error:
        raise OtilError(f"{path} is not UTF-8 text: {str(error).splitlines()[0]}") from error
    if not isinstance(data, dict):
        raise OtilError(f"{path} is not a robot file: it needs name, rate, horizon and state")
    robot = validated(Robot, data, str(path))
    return with_paths(robot, lambda name: str((path.parent / os.path.expanduser(name)).resolve()))


def with_paths(robot: Robot, convert: Callable[[str], str]) -> Robot:
    """Convert each path that a robot file holds. A new key that names a file belongs here."""
    if robot.lerobot and robot.lerobot.dataset:
        lerobot = robot.lerobot.model_copy(update={"dataset": convert(robot.lerobot.dataset)})
        robot = robot.model_copy(update={"lerobot": lerobot})
    state = [  # Any other backbone is a name on the model hub.
        entry.model_copy(update={"backbone": convert(entry.backbone)})
        if entry.backbone and entry.backbone.startswith((".", "~", "/"))
        else entry
        for entry in robot.state
    ]
    sim = robot.sim
    if sim and Path(sim.model).suffix:
        sim = sim.model_copy(update={"model": convert(sim.model)})
    definitions = [*map(convert, robot.definitions)]
    return robot.model_copy(update={"state": state, "sim": sim, "definitions": definitions})


def validated(schema: type[Schema], data: dict[str, Any], source: str) -> Schema:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise OtilError(f"{source}: " + "; ".join(map(_explain, error.errors()[:5]))) from error


class _Names(Section):
    names: RosNames


def ros_names(text: str, parameter: str) -> list[str]:
    """The names in a parameter that lists them with spaces or commas."""
    return validated(_Names, {"names": text.replace(",", " ").split()}, f"`{parameter}`").names


def find_robot(name: str | Path) -> Path:
    path = Path(os.path.expanduser(name))
    if path.is_file():
        return path
    presets = {preset.stem: preset for preset in sorted(PRESETS.glob("*.yaml"))}
    if str(name) not in presets:
        raise OtilError(f"no robot file {str(name)!r}; the presets are {', '.join(presets)}")
    return presets[str(name)]


def _explain(error: ErrorDetails) -> str:
    place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in error["loc"])[1:]
    if error["type"] == "extra_forbidden":
        likely = get_close_matches(str(error["loc"][-1]).lower(), _keys(Section), n=1)
        hint = f" (did you mean `{likely[0]}`?)" if likely and likely[0] != error["loc"][-1] else ""
        return f"{place} is not a key{hint}"
    if error["type"] == "missing":
        return f"{place} is missing"
    problem = error["msg"].removeprefix("Value error, ")
    if error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        problem += f", not {error['input']!r}"
    return f"{place}: {problem}" if place else problem


def _keys(section: type[Section]) -> set[str]:
    return set(section.model_fields).union(*map(_keys, section.__subclasses__()))
