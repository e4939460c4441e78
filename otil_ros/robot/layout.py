"""Where each number of a robot goes in its state and command vectors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type
from otil_ros.robot.signals import make_signal
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.spec import ActionSpec, Robot, StateSpec, TopicSpec

MAX_WIDTH = 20_000
_ANGLE = re.compile(r"(^|\.)(yaw|theta)$")
_RATE = re.compile(r"velocit|twist|speed")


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
        self.names: list[str] = []
        self.state = [self._add(spec) for spec in robot.state]
        self.sensed = len(self.names)
        self.action = [self._add(spec) for spec in robot.action]
        self.action_names = self.names[self.sensed :]
        if len(self.names) > MAX_WIDTH:
            raise OtilError(f"a robot is limited to {MAX_WIDTH:,} numbers, not {len(self.names):,}")
        self._plan_state()
        self._plan_action()
        weights = [c.signal.spec.weight for c in (*self.state, *self.action) for _ in c.places]
        self.weights = np.array(weights)[[*self._sources, *range(self.sensed, len(self.names))]]
        """How much each coordinate of the state, and then of the command, counts in the reward."""

    def _add(self, spec: TopicSpec) -> Channel:
        definition, folders = self._definitions.get(spec.type, ""), tuple(self.robot.definitions)
        try:
            signal = make_signal(spec, message_type(spec.type, definition, folders))
        except OtilError as error:
            raise OtilError(f"{spec.topic}: {error}") from error
        first = len(self.names)
        self.names += [f"{spec.key}:{label}" for label in signal.labels]
        return Channel(signal, np.arange(first, len(self.names)))

    def _plan_state(self) -> None:
        self.bounds = np.tile([[-np.inf], [np.inf]], self.sensed)
        self.state_names: list[str] = []
        sources: list[int] = []
        origins, cosines = [], []
        for spec, channel in zip(self.robot.state, self.state, strict=True):
            for label, limits in spec.bounds.items():
                self.bounds[:, self._place(spec, label)] = limits
            angles = {self._place(spec, label) for label in spec.angles}
            for place, label in zip(channel.places, channel.signal.labels, strict=True):
                origin = self._origin(spec, label)
                name = self.names[place] + (f" - {self.names[origin]}" if origin >= 0 else "")
                forms = [name]
                if place in angles or _ANGLE.search(label):
                    forms = [f"cos({name})", f"sin({name})"]
                    cosines.append(len(sources))
                self.state_names += forms
                sources += [place] * len(forms)
                origins += [origin] * len(forms)
        self._sources = np.array(sources)
        self._relative = np.flatnonzero(np.array(origins) >= 0)
        self._origins = np.array(origins)[self._relative]
        self._cosines = np.array(cosines, np.intp)
        self.is_rate = np.array([_is_rate(name) for name in self.names[: self.sensed]])
        self.state_is_rate = self.is_rate[sources]
        poses = ~self.state_is_rate & ["effort" not in self.names[place] for place in sources]
        self.state_is_pose = poses if poses.any() else ~poses
        """What shows whether the robot has moved: its positions, if the state has any."""

    def _plan_action(self) -> None:
        self.modes = np.array([spec.mode for spec, _ in self._commanded()], str)
        self.is_position = self.modes == "position"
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
        # For each position command: its measured reading, and that reading's place in the state.
        self.measured = np.array([self._measured(*each) for each in self._commanded()], np.intp)
        plain = {name: at for at, name in enumerate(self.state_names)}
        self.anchors = np.array(
            [plain.get(self.names[at], -1) if at >= 0 else -1 for at in self.measured], np.intp
        )

    def _commanded(self) -> list[tuple[ActionSpec, str]]:
        pairs = zip(self.robot.action, self.action, strict=True)
        return [(spec, label) for spec, channel in pairs for label in channel.signal.labels]

    def _place(self, spec: StateSpec, label: str) -> int:
        for name in (f"{spec.key}:{label}", f"{spec.key}:{label}.position"):
            if name in self.names[: self.sensed]:
                return self.names.index(name)
        have = [name.partition(":")[2] for name in self.names if name.startswith(f"{spec.key}:")]
        raise OtilError(f"{spec.topic}: {label} is not among its numbers: {', '.join(have)}")

    def _origin(self, spec: StateSpec, label: str) -> int:
        if spec.relative_to is None:
            return -1
        name = f"{spec.relative_to.lstrip('/')}:{label}"
        if name not in self.names[: self.sensed]:
            raise OtilError(f"{spec.topic}: `relative_to` needs {name} in the state")
        return self.names.index(name)

    def _measured(self, spec: ActionSpec, label: str) -> int:
        if spec.mode == "position":
            for place, name in enumerate(self.names[: self.sensed]):
                topic, _, sensed = name.partition(":")
                named = topic == spec.measured.lstrip("/") if spec.measured else bool(spec.joints)
                if named and sensed == label:
                    return place
        return -1

    def per_action(self, key: str, default: float) -> Floats:
        """A key of the `action` entries, as one number for each coordinate of the command."""
        values: list[float] = []
        for spec, channel in zip(self.robot.action, self.action, strict=True):
            width = len(channel.places)
            given = getattr(spec, key)
            given = np.atleast_1d(default if given is None else given)
            if len(given) not in (1, width):
                raise OtilError(
                    f"{spec.topic}: `{key}` has {len(given)} numbers, and the command {width}"
                )
            values.extend(np.broadcast_to(given, width))
        return np.array(values, np.float64)

    def state_of(self, readings: Floats) -> Floats:
        state = readings[self._sources]
        if len(self._relative):
            state[self._relative] -= readings[self._origins]
        if len(self._cosines):
            angles = state[self._cosines]
            state[self._cosines], state[self._cosines + 1] = np.cos(angles), np.sin(angles)
        return state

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
        modes: Sequence[str] = self.modes.tolist()
        return {
            "rate": self.robot.rate,
            "state": self.state_names,
            "action": [f"{n} ({mode})" for n, mode in zip(self.action_names, modes, strict=True)],
        }


def _is_rate(name: str) -> bool:
    """Whether a reading is a speed, and so zero at rest."""
    label = name.partition(":")[2]
    if label.endswith((".position", ".effort")):
        return False
    return bool(_RATE.search(label)) or label.startswith(("linear.", "angular."))
