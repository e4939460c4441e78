"""Where each number of a robot goes in its state and command vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import GRIPPER_JOINT, Coordinate, Kind
from otil_ros.robot.lookup import Lookup
from otil_ros.robot.messages import message_type
from otil_ros.robot.signals import as_measured, make_signal
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.spec import ActionSpec, Robot, TopicSpec

MAX_WIDTH = 20_000
_HALVES: tuple[Literal["cos", "sin"], ...] = ("cos", "sin")


@dataclass(frozen=True)
class Channel:
    """One entry of `state` or `action`, and its places among the readings."""

    signal: Signal
    places: Indices

    @property
    def topic(self) -> str:
        return self.signal.spec.topic


class Layout:
    """A robot file joined with its message types.

    The *readings* are the numbers as messages have them: the state's, then the command's. The
    *state* is what policy and reward see: an angle becomes its cosine and sine, and
    `relative_to` is subtracted. `definitions` are those that a bag carries, by type.
    """

    def __init__(self, robot: Robot, definitions: Mapping[str, str] | None = None) -> None:
        self.robot = robot
        self._definitions = definitions or {}
        self.coordinates: list[Coordinate] = []
        """What each reading means."""
        commands = [self._signal(spec) for spec in robot.action]
        self.state = [
            self._add(as_measured(self._signal(spec), commands, robot)) for spec in robot.state
        ]
        self.sensed = len(self.coordinates)
        self._lookup = Lookup(robot, self.coordinates.copy())
        self.action = [self._add(signal) for signal in commands]
        self.action_coordinates = self.coordinates[self.sensed :]
        self.names = [each.name for each in self.coordinates]
        self.action_names = self.names[self.sensed :]
        self._plan_state()
        self._plan_action()
        weights = [c.signal.spec.weight for c in (*self.state, *self.action) for _ in c.places]
        self.weights = np.array(weights)[[*self.sources, *range(self.sensed, len(self.names))]]
        """How much each coordinate of the state, and then of the command, counts in the reward."""

    def _signal(self, spec: TopicSpec) -> Signal:
        definition, folders = self._definitions.get(spec.type, ""), tuple(self.robot.definitions)
        try:
            return make_signal(spec, message_type(spec.type, definition, folders), self.robot)
        except OtilError as error:
            raise OtilError(f"{spec.topic}: {error}") from error

    def _add(self, signal: Signal) -> Channel:
        first = len(self.coordinates)
        self.coordinates += signal.coordinates
        if len(self.coordinates) > MAX_WIDTH:
            raise OtilError(f"a robot is limited to {MAX_WIDTH:,} numbers")
        return Channel(signal, np.arange(first, len(self.coordinates)))

    def _plan_state(self) -> None:
        self.bounds = np.tile([[-np.inf], [np.inf]], self.sensed)
        self.state_coordinates: list[Coordinate] = []
        sources: list[int] = []
        origins: list[int] = []
        for spec, channel in zip(self.robot.state, self.state, strict=True):
            named = partial(self._lookup.named, spec, channel.places)
            for name, limits in spec.bounds.items():
                self.bounds[:, named(name)] = np.c_[list(limits)]
            angles = {place for name in spec.angles for place in named(name)}
            found = self._lookup.origins(spec, channel.places)
            for place, origin in zip(channel.places, found, strict=True):
                reading = self.coordinates[place]
                plain = replace(reading, origin=self.coordinates[origin] if origin >= 0 else None)
                forms = [plain]
                if reading.wraps or place in angles:
                    forms = [replace(plain, wraps=True, form=form) for form in _HALVES]
                self.state_coordinates += forms
                sources += [place] * len(forms)
                origins += [origin] * len(forms)
        self.state_names = [each.name for each in self.state_coordinates]
        self.sources = np.array(sources, np.intp)
        """For each coordinate of the state, the reading that it is made from."""
        self._origins = np.array(origins, np.intp)
        self._refuse_circles(dict(zip(sources, origins, strict=True)))
        self._relative = np.flatnonzero(self._origins >= 0)
        self._cosines = np.flatnonzero([each.form == "cos" for each in self.state_coordinates])
        self.is_rate = np.array([each.is_rate for each in self.coordinates[: self.sensed]], bool)
        self.state_is_rate = self.is_rate[self.sources]
        poses = np.array([each.is_pose for each in self.state_coordinates], bool)
        self.state_is_pose = poses if poses.any() else ~poses
        """What shows whether the robot has moved: its positions, if the state has any."""

    def _refuse_circles(self, origins: dict[int, int]) -> None:
        for place in origins:
            seen = set()
            while place >= 0:
                if place in seen:
                    raise OtilError(f"`relative_to` leads from {self.names[place]} back to itself")
                seen.add(place)
                place = origins[place]

    def _plan_action(self) -> None:
        commanded = self._commanded()
        self.modes = np.array([spec.mode for spec, _ in commanded], str)
        self.is_position = self.modes == "position"
        self.is_goal = np.array([bool(spec.server) for spec, _ in commanded], bool)
        """The commands that go to a gripper's action. They may jump, and are sent seldom."""
        named = [bool(GRIPPER_JOINT.search(each.joint or "")) for each in self.action_coordinates]
        self.is_gripper = self.is_goal | np.array(named, bool)
        self._plan_vectors()
        self.low = self.per_action("low", -np.inf)
        self.high = self.per_action("high", np.inf)
        self.stop = self.per_action("stop", 0.0)
        for name, low, high, stop, mode in zip(
            self.action_names, self.low, self.high, self.stop, self.modes, strict=True
        ):
            if low >= high:
                raise OtilError(f"{name}: `low` ({low:g}) must be below `high` ({high:g})")
            if mode != "position" and not low <= stop <= high:
                raise OtilError(f"{name}: `low` and `high` must allow its stop, {stop:g}")
        self.measured = np.array([self._lookup.measured(*each) for each in commanded], np.intp)
        """For each position command, the reading that measures it; else -1."""
        stepped = np.where(self.is_goal, -1, self.measured)
        self.anchors = np.array([self._in_state(place) for place in stepped], np.intp)
        """For each position command but a goal, that reading's place in the state; else -1.

        Under `relative_to` the state holds a difference there, which `anchor_matrix` undoes.
        """

    def _plan_vectors(self) -> None:
        self.vectors: list[Indices] = []
        """The places in the command of each point, turn or velocity."""
        self.vector_speeds = np.full(len(self.modes), np.inf)
        """For each coordinate of the command, `max_linear_speed` or `max_angular_speed`."""
        for spec, channel in zip(self.robot.action, self.action, strict=True):
            vectors: dict[tuple[str, bool], list[int]] = {}
            for at, each in zip(
                channel.places - self.sensed, channel.signal.coordinates, strict=True
            ):
                if each.vector is not None:
                    vectors.setdefault((each.vector, each.is_angular), []).append(at)
            for is_angular, key in enumerate(("max_linear_speed", "max_angular_speed")):
                speed = getattr(spec, key)
                found = [at for (_, angular), at in vectors.items() if angular == is_angular]
                if speed and not found:
                    raise OtilError(f"{spec.topic}: none of its `fields` has a `{key}`")
                for places in found:
                    self.vectors.append(np.array(places))
                    self.vector_speeds[places] = speed or np.inf

    @cached_property
    def anchor_matrix(self) -> Floats:
        """`states @ anchor_matrix` is what each anchored command is a step from; else 0."""
        matrix = np.zeros((len(self.state_names), len(self.anchors)))
        for command, at in enumerate(self.anchors):
            while at >= 0:
                matrix[at, command] = 1
                at = self._in_state(self._origins[at])
        return matrix

    def _in_state(self, reading: int) -> int:
        """Where the state has a reading, if it can be had back by adding its origins."""
        places = []
        while reading >= 0:
            at = int((self.sources == reading).argmax())
            if self.state_coordinates[at].form:
                return -1
            places.append(at)
            reading = self._origins[at]
        return places[0] if places else -1

    def _commanded(self) -> list[tuple[ActionSpec, Coordinate]]:
        pairs = zip(self.robot.action, self.action, strict=True)
        return [(spec, each) for spec, channel in pairs for each in channel.signal.coordinates]

    def per_action(self, key: str, default: float) -> Floats:
        """A key of the `action` entries, as one number for each coordinate of the command."""
        values: list[float] = []
        for spec, channel in zip(self.robot.action, self.action, strict=True):
            width = len(channel.places)
            given = getattr(spec, key)
            given = np.atleast_1d(np.nan if given is None else given)
            if len(given) not in (1, width):
                raise OtilError(
                    f"{spec.topic}: `{key}` has {len(given)} numbers, and the command {width}"
                )
            values.extend(np.broadcast_to(given, width))
        found = np.array(values, np.float64)
        if key in ("max_speed", "low", "high"):  # A vector's speed limits each of its axes too.
            limited = np.isfinite(self.vector_speeds) & (self.is_position == (key == "max_speed"))
            speeds = np.where(limited, self.vector_speeds, np.nan)
            found = np.fmax(found, -speeds) if key == "low" else np.fmin(found, speeds)
        return np.where(np.isnan(found), default, found)

    def state_of(self, readings: Floats) -> Floats:
        state = readings[self.sources]
        if len(self._relative):
            state[self._relative] -= readings[self._origins[self._relative]]
        if len(self._cosines):
            angles = state[self._cosines]
            state[self._cosines], state[self._cosines + 1] = np.cos(angles), np.sin(angles)
        return state

    def readings_of(self, states: Floats) -> Floats:
        """The sensed readings of one state or many, with angles that wrap in (-pi, pi]."""
        values = np.array(states, np.float64)
        angles = np.arctan2(values[..., self._cosines + 1], values[..., self._cosines])
        values[..., self._cosines] = values[..., self._cosines + 1] = angles
        first = np.unique(self.sources, return_index=True)[1]
        differences, origins = values[..., first], self._origins[first]
        readings, pending = differences.copy(), origins
        while (pending >= 0).any():
            readings += np.where(pending >= 0, differences[..., pending], 0.0)
            pending = np.where(pending >= 0, origins[pending], -1)
        wraps = self.sources[self._cosines]
        readings[..., wraps] = np.angle(np.exp(1j * readings[..., wraps]))
        return readings

    def positions(self, readings: Floats, otherwise: float) -> Floats:
        """The measured position under each coordinate of the command, where it has one."""
        return np.where(self.measured >= 0, readings[self.measured], otherwise)

    def holding(self, command: Floats) -> Floats:
        """The command that keeps the robot at rest after `command`."""
        return np.where(self.is_position, command, self.stop)

    def excess(self, readings: Floats) -> Floats:
        """How far each sensed reading is past its bounds; negative inside them."""
        sensed = readings[: self.sensed]
        return np.maximum(self.bounds[0] - sensed, sensed - self.bounds[1])

    def breach(self, readings: Floats) -> str | None:
        """The first bound of the robot file that the readings have reached, if any."""
        reached = self.excess(readings) >= 0
        if not reached.any():
            return None
        at = reached.argmax()
        return (
            f"{self.names[at]} is {readings[at]:.4g}, and its bounds {self.bounds[:, at].tolist()}"
        )

    @property
    def signature(self) -> dict[str, Any]:
        """What a policy must have been trained for: the signals, their order and the rate."""
        action = []
        for spec, each in self._commanded():
            is_turn = each.kind is Kind.ANGLE and each.vector is not None
            centre = f" from {[round(part, 3) + 0 for part in spec.centre]}" if is_turn else ""
            action.append(f"{each.name} ({spec.mode}{centre})")
        return {"rate": self.robot.rate, "state": self.state_names, "action": action}
