"""Finds the readings that keys of the robot file refer to."""

from collections.abc import Iterable

from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.spec import ActionSpec, Robot, StateSpec


def _meaning(each: Coordinate) -> tuple[Kind, str, str | None]:
    return each.kind, each.unit, each.axis


class Lookup:
    """Answers with places among the sensed readings, or -1 for none."""

    def __init__(self, robot: Robot, sensed: list[Coordinate]) -> None:
        self._robot, self._sensed = robot, sensed
        self._labels: dict[str, dict[str, int]] = {}
        self._meanings: dict[tuple[object, ...], list[int]] = {}
        for place, each in enumerate(sensed):
            is_first = (
                self._labels.setdefault(each.topic, {}).setdefault(each.label, place) == place
            )
            if is_first and each.axis:
                self._meanings.setdefault((each.topic, *_meaning(each)), []).append(place)

    def named(self, spec: StateSpec, own: Iterable[int], name: str) -> list[int]:
        """What `bounds` or `angles` names: among the entry's own places, or else its topic's."""
        labels = self._labels[spec.key]
        for places in (own, labels.values()):
            if found := [
                int(place)
                for place in places
                if self._sensed[place].label in (name, f"{name}.position")
                or (name == "ranges" and self._sensed[place].kind is Kind.RANGE)
            ]:
                return found
        raise OtilError(f"{spec.topic}: {name} is not among its numbers: {', '.join(labels)}")

    def _counterpart(self, key: str, like: Coordinate) -> int:
        """The reading of a topic with the same name, or else the only one of the same meaning."""
        same = self._meanings.get((key, *_meaning(like)), [])
        return self._labels.get(key, {}).get(like.label, same[0] if len(same) == 1 else -1)

    def origins(self, spec: StateSpec, own: Iterable[int]) -> list[int]:
        """What `relative_to` subtracts from each. An orientation with no match stays as it is."""
        if spec.relative_to is None:
            return [-1 for _ in own]
        key, origins = self._robot.key_of(spec.relative_to), []
        for each in (self._sensed[place] for place in own):
            origins.append(self._counterpart(key, each))
            may_stay = each.kind in (Kind.ANGLE, Kind.ORIENTATION) and key in self._labels
            if origins[-1] < 0 and not may_stay:
                raise OtilError(
                    f"{spec.topic}: `relative_to` needs {key}:{each.label} in the state"
                )
        return origins

    def measured(self, spec: ActionSpec, command: Coordinate) -> int:
        """The reading that follows a position command."""
        if spec.mode != "position" or not (spec.measured or command.joint):
            return -1
        keys = [self._robot.key_of(spec.measured)] if spec.measured else self._labels
        found = {key: at for key in keys if (at := self._counterpart(key, command)) >= 0}
        if len(found) > 1:
            raise OtilError(
                f"{spec.topic}: {command.label} is on both {' and '.join(found)}; "
                "name the one that follows this command under `measured`"
            )
        return next(iter(found.values()), -1)
