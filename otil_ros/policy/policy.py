"""A policy as plain arrays."""

import json
import math
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError

FORMAT = 2
MAX_BYTES = 64 * 2**20
CLIP = 10.0  # Inputs are cut off at this many standard deviations.
NORM_EPSILON = 1e-5
LOG_STD = (-5.0, 0.0)  # The range of a Gaussian policy's log deviation.

Layers = list[tuple[Floats, Floats]]
Head = Literal["tanh", "gaussian", "argmax", "softmax"]


@dataclass(frozen=True)
class Units:
    """Converts between the robot's units and the network's.

    The network's action lies in [-1, 1]. Where `anchors` names a place in the state, the action
    is a step from that measured position; elsewhere it is the command itself.
    """

    mean: Floats
    scale: Floats
    centre: Floats
    span: Floats
    anchors: Indices

    def inputs(self, states: Floats) -> Floats:
        return np.minimum(np.maximum((states - self.mean) / self.scale, -CLIP), CLIP)

    def commands(self, actions: Floats, states: Floats) -> Floats:
        return self._origin(states) + self.span * actions

    def actions(self, commands: Floats, states: Floats) -> Floats:
        return (commands - self._origin(states)) / self.span

    def _origin(self, states: Floats) -> Floats:
        return self.centre + (self.anchors >= 0) * states[..., self.anchors]


@dataclass(frozen=True)
class Policy:
    """A ReLU network, and a `head` that makes an action of its outputs.

    `tanh` squashes them. `gaussian` draws from a mean and a log deviation, and squashes that.
    `argmax` and `softmax` pick one of several discrete actions, as a one-hot vector.
    """

    signature: dict[str, Any]
    """What it was trained for: see `Layout.signature`."""
    units: Units
    layers: Layers
    head: Head = "tanh"
    noise: float = 0.0
    """How much it explores, in the network's units. Above zero only during training."""
    smoothing: float = 0.0
    """The correlation of the noise from one step to the next."""
    version: int = 0
    """Tells the learner which of its policies drove an episode."""
    normalised: bool = False
    """Whether each hidden layer is standardised before its ReLU."""
    robot: dict[str, Any] | None = None
    """The robot file that it was trained with."""

    def act(self, state: Floats, draws: Floats | None = None) -> Floats:
        """The command that it wishes for; exploring, if given standard normal `draws`."""
        x = self.units.inputs(state)
        for weight, bias in self.layers[:-1]:
            x = x @ weight + bias
            if self.normalised:
                x -= x.sum() / len(x)
                x /= math.sqrt(x @ x / len(x) + NORM_EPSILON)
            x = np.maximum(x, 0)
        weight, bias = self.layers[-1]
        x = x @ weight + bias
        if self.head == "gaussian":
            x, log_std = np.split(x, 2)
            if draws is not None:
                x = x + np.exp(np.clip(log_std, *LOG_STD)) * draws
        elif self.head != "tanh":
            if self.head == "softmax" and draws is not None:  # Gumbel noise, from normal draws.
                x = x - np.log([-math.log(math.erfc(z / 2**0.5) / 2) for z in draws])
            return self.units.commands(np.eye(len(x))[x.argmax()], state)
        action = np.tanh(x)
        if draws is not None:
            action = np.minimum(np.maximum(action + self.noise * draws, -1), 1)
        return self.units.commands(action, state)

    def require(self, signature: dict[str, Any]) -> None:
        """Refuse a robot other than the one that the policy was trained for."""
        for key in sorted({*signature, *self.signature}, reverse=True):
            ours, theirs = self.signature.get(key), signature.get(key)
            if ours != theirs:
                raise OtilError(
                    f"the policy was trained for another robot: its {key} is {ours}, "
                    f"and this robot's {theirs}"
                )

    def to_bytes(self) -> bytes:
        about = {
            "format": FORMAT,
            "signature": self.signature,
            "head": self.head,
            "version": self.version,
            "noise": self.noise,
            "smoothing": self.smoothing,
            "normalised": self.normalised,
            "layers": len(self.layers),
        }
        arrays = {field.name: getattr(self.units, field.name) for field in fields(Units)}
        arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
        for at, (weight, bias) in enumerate(self.layers):
            arrays[f"weight{at}"] = np.ascontiguousarray(weight, np.float32)
            arrays[f"bias{at}"] = np.ascontiguousarray(bias, np.float32)
        return safetensors.numpy.save(arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Policy":
        """Read a policy, and check its size, shapes and numbers. Nothing in it is executed."""
        if len(data) > MAX_BYTES:
            raise OtilError(f"the policy is larger than {MAX_BYTES // 2**20} MiB")
        try:
            arrays = safetensors.numpy.load(data)
            about = json.loads(arrays.pop("about").tobytes())
            if about["format"] != FORMAT:
                raise ValueError(
                    f"its format is {about['format']}, and this version reads {FORMAT}"
                )
            layers = [
                (arrays[f"weight{at}"].astype(np.float64), arrays[f"bias{at}"].astype(np.float64))
                for at in range(about["layers"])
            ]
            units = Units(*(arrays[field.name] for field in fields(Units)))
            signature = dict(about["signature"])
            exploring = float(about["noise"]), float(about["smoothing"])
            version, normalised = int(about["version"]), bool(about.get("normalised"))
            policy = cls(signature, units, layers, about["head"], *exploring, version, normalised)
            if policy.head not in get_args(Head) or not 0 <= policy.version < 2**53:
                raise ValueError("its head or its version is unknown")
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("it has a NaN or an infinity")
            if not (0 <= policy.noise <= 1 and 0 <= policy.smoothing < 1 and units.scale.min() > 0):
                raise ValueError("its noise or its scale is out of range")
            if policy.act(np.zeros(len(signature["state"]))).shape != (len(signature["action"]),):
                raise ValueError("its layers do not fit its robot")
        except (SafetensorError, LookupError, ArithmeticError, TypeError, ValueError) as error:
            raise OtilError(f"the policy cannot be used: {error}") from error
        return policy


class Player:
    """Plays a policy, one tick at a time. With `rng`, it explores as the policy says."""

    def __init__(self, policy: Policy, rng: np.random.Generator | None = None) -> None:
        self.policy = policy
        self._rng = rng
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        self._noise = self._rng.standard_normal(len(self.policy.units.span)) if self._rng else None

    def cut(self) -> None:
        """Drop what was planned, since someone else has moved the robot."""

    def act(self, state: Floats) -> Floats:
        policy = self.policy
        if self._rng and self._noise is not None:
            fresh = self._rng.standard_normal(len(self._noise))
            self._noise = policy.smoothing * self._noise + (1 - policy.smoothing**2) ** 0.5 * fresh
        return policy.act(state, self._noise)
