"""How our vectors are laid out as LeRobot's features."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.lerobot.dataset import ACTION, SCENE, STATE
from otil_ros.demos.lerobot.mapping import UNITS_KEY, given_conversion, settings_of
from otil_ros.demos.lerobot.names import SUFFIXES
from otil_ros.demos.lerobot.units import SAME, Joint
from otil_ros.episodes.episode import Episode
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.layout import Layout


@dataclass(frozen=True)
class Features:
    """Joints go to `observation.state`, and all else to `observation.environment_state`.

    That has the readings as messages give them, and after them what the state makes of them by
    `relative_to` and for angles. With no `layout`, the vectors are written as they are.
    """

    robot_type: str
    rate: float
    widths: tuple[int, int]
    layout: Layout | None = None

    def described(self) -> dict[str, dict[str, Any]]:
        if not self.layout:
            pairs = zip((STATE, ACTION), self.widths, strict=True)
            return {key: _feature(None, width) for key, width in pairs if width}
        everything, units = self._coordinates(), settings_of(self.layout).units or "native"
        return {
            key: _feature(self._names([everything[at] for at in places]), len(places))
            | {UNITS_KEY: units}
            for key, places in self._places().items()
        }

    def values(self, episode: Episode) -> dict[str, Floats]:
        if not (layout := self.layout):
            pairs = zip((STATE, ACTION), (episode.states, episode.actions), strict=True)
            return {key: values for key, values in pairs if values.size}
        spec = settings_of(layout)
        conversions = [
            given_conversion(each, spec)
            or (Joint.of(each, layout).conversion(spec.units or "native") if each.joint else SAME)
            for each in layout.coordinates
        ]
        scale, offset = np.array(conversions).T
        ours = np.hstack([layout.readings_of(episode.states), episode.actions])
        everything = np.hstack([(ours - offset) / scale, episode.states])
        return {key: everything[:, places] for key, places in self._places().items()}

    def _coordinates(self) -> list[Coordinate]:
        assert self.layout
        return [*self.layout.coordinates, *self.layout.state_coordinates]

    def _places(self) -> dict[str, list[int]]:
        assert self.layout
        everything, count = self._coordinates(), len(self.layout.coordinates)
        sensed = [
            at for at in range(self.layout.sensed) if everything[at].kind is not Kind.KEYPOINT
        ]
        made = [at for at in range(count, len(everything)) if is_derived(everything[at])]
        own = [at for at in sensed if everything[at].joint] or sensed
        places = {
            STATE: own,
            SCENE: [at for at in sensed if at not in own] + made,
            ACTION: list(range(self.layout.sensed, count)),
        }
        return {key: each for key, each in places.items() if each}

    def _names(self, coordinates: list[Coordinate]) -> list[str]:
        """A joint is called as LeRobot's drivers call it, unless two topics have it."""
        usual = [
            f"{each.joint}.{SUFFIXES[each.kind]}"
            if each.joint and each.kind in SUFFIXES and not is_derived(each)
            else each.name
            for each in coordinates
        ]
        counts = Counter(usual)
        return [
            n if counts[n] == 1 else each.name for n, each in zip(usual, coordinates, strict=True)
        ]


def is_derived(coordinate: Coordinate) -> bool:
    return bool(coordinate.origin or coordinate.form)


def _feature(names: list[str] | None, width: int) -> dict[str, Any]:
    return {"dtype": "float32", "shape": [width], "names": names}
