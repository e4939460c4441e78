"""Finds a robot's joints, fields and cameras among a data set's names."""

import re
from collections.abc import Mapping, Sequence

from otil_ros.demos.lerobot.dataset import ACTION, SCENE, STATE, Column, DataSet
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind

SUFFIXES = {Kind.POSITION: "pos", Kind.VELOCITY: "vel", Kind.EFFORT: "effort"}
_QUANTITIES = {
    **dict.fromkeys(("pos", "position", "positions", "qpos"), Kind.POSITION),
    **dict.fromkeys(("vel", "velocity", "velocities", "qvel"), Kind.VELOCITY),
    **dict.fromkeys(("effort", "efforts", "torque", "load", "current"), Kind.EFFORT),
}
_FILLER = {"joint", "rad", "deg"}
_NUMBERED = re.compile(r"(j|q|m|motor|servo|axis|dim|state|observation|action)?\d+")
_CAMERA_FILLER = {"observation", "images", "image", "raw", "compressed", "cam", "camera"}


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.lower())


def joint_words(name: str) -> list[str]:
    """What is left of a name without its quantity: the same for `elbow.pos` and `elbow_joint`."""
    return [word for word in words(name) if word not in _QUANTITIES and word not in _FILLER]


def quantity(column: Column) -> Kind | None:
    """What a column's name, or else its feature's, says that it measures."""
    said = [*words(column.feature), *words(column.name or "")]
    return next((_QUANTITIES[word] for word in reversed(said) if word in _QUANTITIES), None)


def is_nameless(column: Column) -> bool:
    return column.name is None or bool(_NUMBERED.fullmatch("".join(joint_words(column.name))))


def keys_of(coordinate: Coordinate) -> list[str]:
    """What the `lerobot` section may call a coordinate, the most exact first."""
    return [coordinate.name, coordinate.label, *filter(None, [coordinate.joint])]


def find_columns(
    dataset: DataSet,
    wanted: Sequence[Coordinate],
    of_actions: bool,
    renamed: Mapping[str, str],
    order: Sequence[str | None],
    notes: list[str],
) -> list[Column]:
    """A column for each coordinate, by name.

    A feature with no names is taken in order if it is exactly as wide as what is missing, with
    joints in the `order` of the command.
    """
    offered = [column for column in dataset.columns if column.is_action == of_actions]
    found = {each: _named(each, offered, of_actions, renamed) for each in wanted}
    missing = [each for each in wanted if found[each] is None]
    joints = [each for each in missing if each.joint]
    if not of_actions and {each.joint for each in joints} == set(order):
        kinds = list(dict.fromkeys(each.kind for each in joints))
        joints.sort(key=lambda each: (kinds.index(each.kind), order.index(each.joint)))
    others = [each for each in missing if not each.joint]
    groups = [(ACTION, missing)] if of_actions else [(STATE, joints + others), (STATE, joints)]
    for feature, group in groups + [(SCENE, others)] * (not of_actions):
        columns = dataset.of(feature)
        is_free = not set(columns) & set(found.values()) and not any(map(found.get, group))
        if group and is_free and len(columns) == len(group) and all(map(is_nameless, columns)):
            found.update(zip(group, columns, strict=True))
            labels = ", ".join(each.joint or each.name for each in group)
            notes.append(f"{feature} names nothing, and was taken in the order {labels}")
    taken: dict[Column, Coordinate] = {}
    for each, column in found.items():
        if column is None:
            raise OtilError(
                f"it has no {each.name}; it has {_listing(offered)}. If one of those is meant, "
                f"say so in the robot file: lerobot: {{names: {{{keys_of(each)[-1]}: NAME}}}}"
            )
        other = taken.setdefault(column, each)
        if other is not each and not (each.joint and each.label == other.label):
            raise OtilError(
                f"{column} would be both {other.name} and {each.name}: "
                "tell them apart under `lerobot.names` in the robot file"
            )
    return [column for each in wanted if (column := found[each])]


def _named(
    coordinate: Coordinate, offered: list[Column], of_actions: bool, renamed: Mapping[str, str]
) -> Column | None:
    given = next((renamed[key] for key in keys_of(coordinate) if key in renamed), None)
    alike = offered
    if coordinate.joint:  # A command of no stated quantity is in the robot file's mode.
        usual = coordinate.kind if of_actions else Kind.POSITION
        alike = [each for each in offered if (quantity(each) or usual) is coordinate.kind]
    tiers = [[each for each in offered if each.name == coordinate.name]]
    if given:
        tiers = [
            [c for c in each if given in (c.name, str(c), f"{c.feature}[{c.index}]")]
            for each in (alike, offered)
        ]
    if coordinate.joint:
        ours = joint_words(given or coordinate.joint)
        theirs = [(each, joint_words(each.name)) for each in alike if each.name]
        tiers.insert(1, [each for each, name in theirs if name == ours])
        # One side may have a prefix, such as `main_`. A bare number is too little to go by.
        tiers.append([c for c, name in theirs if _ends(name, ours) or _ends(ours, name)])
    elif not given:
        tiers.append([each for each in offered if each.name == coordinate.label])
    matches = next(filter(None, tiers), [])
    matches = [each for each in matches if each.feature in (STATE, ACTION)] or matches
    if len(matches) > 1:
        raise OtilError(
            f"{coordinate.name} could be {' or '.join(map(str, matches))}: choose one in the robot "
            f"file, as in lerobot: {{names: {{{keys_of(coordinate)[-1]}: {matches[0].name}}}}}"
        )
    if given and not matches:
        raise OtilError(f"it has no {given}, which `lerobot.names` asks for: {_listing(offered)}")
    return next(iter(matches), None)


def _ends(name: list[str], tail: list[str]) -> bool:
    return not all(word.isdigit() for word in tail) and name[-len(tail) :] == tail


def _listing(columns: list[Column]) -> str:
    features: dict[str, list[str]] = {}
    for column in columns[:60]:
        features.setdefault(column.feature, []).append(column.name or str(column.index))
    return "; ".join(f"{key} ({', '.join(names)})" for key, names in features.items()) or "none"


def camera_key(topic: str) -> str:
    """The feature that a camera's topic is written to."""
    telling = [part for part in topic.split("/") if set(words(part)) - _CAMERA_FILLER]
    return "observation.images." + "_".join(telling or topic.split("/")[:1])


def find_cameras(
    offered: Sequence[str], topics: Sequence[str], renamed: Mapping[str, str]
) -> dict[str, str]:
    """The feature for each camera's topic: by a shared name, or as the only one on both sides."""
    found: dict[str, str] = {}
    for topic in topics:
        given = renamed.get(topic) or renamed.get(f"/{topic}")
        tiers = [[key for key in offered if given in (key, key.rpartition(".")[2])]]
        if not given:
            ours = set(words(topic))
            telling = {key: set(words(key)) - _CAMERA_FILLER for key in offered}
            tiers = [
                [key for key in offered if key == camera_key(topic)],
                [key for key in offered if telling[key] and telling[key] <= ours],
                list(offered) if len(topics) == 1 else [],
            ]
        matches = next(filter(None, tiers), [])
        if len(matches) != 1 or matches[0] in found.values():
            raise OtilError(
                f"which camera is {topic}? It has {', '.join(offered) or 'none'}. "
                f"Say so in the robot file: lerobot: {{names: {{{topic}: NAME}}}}"
            )
        found[topic] = matches[0]
    return found
