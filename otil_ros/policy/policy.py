"""A policy as plain arrays."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.packing import UNCHECKED_FORMAT, pack, require_plausible_weights, unpack
from otil_ros.policy.flow import Flow
from otil_ros.policy.kernel import KEYS, Kernel
from otil_ros.policy.network import Network, read_layers
from otil_ros.policy.units import Units
from otil_ros.rewards.phases import Phases
from otil_ros.robot.layout import Layout

MAX_BYTES = 256 * 2**20
LOG_STD = (-5.0, 0.0)  # The range of a Gaussian policy's log deviation.

Head = Literal["tanh", "gaussian", "argmax", "softmax"]
_UNITS = ("mean", "scale", "centre", "span", "anchors", "spread")
_PLAIN = ("signature", "head", "noise", "smoothing", "version", "robot", "period")


@dataclass(frozen=True)
class Policy:
    """A clone that plans a chunk of actions, and an actor that corrects the plan.

    Either may be absent, and a critic may choose among a flow's chunks. `Player` steps through an
    episode with them.
    """

    signature: dict[str, Any]
    """What it was trained for: see `Layout.signature`."""
    units: Units
    clone: Kernel | Flow | None = None
    """From the inputs to a chunk, in the demos' spread of actions."""
    actor: Network | None = None
    """From the inputs, and the mean of the clone's next `period` actions, to what `head` takes."""
    period: int = 1
    """The ticks from one decision to the next."""
    chooser: Network | None = None
    """From what a flow offers, and the mean of a chunk's next `period` actions, to its value."""
    head: Head = "tanh"
    """`tanh` squashes the actor's outputs. `gaussian` draws from a mean and a log deviation, and
    squashes that. `argmax` and `softmax` pick one of several actions, as a one-hot vector."""
    noise: float = 0.0
    """How much it explores, in the demos' spread of actions. Above zero only during training."""
    smoothing: float = 0.0
    """The correlation of the noise from one correction to the next."""
    version: int = 0
    """Tells the learner which of its policies drove an episode."""
    robot: dict[str, Any] | None = None
    """The robot file that it was trained with."""
    encoder: bytes | None = None
    """What turns its cameras' images into numbers."""

    @property
    def is_on_trial(self) -> bool:
        """The learner gives the policies that explore even versions."""
        return self.version % 2 == 1

    def plan(self, inputs: Floats) -> Floats:
        """(..., ticks, action): the clone's chunk, as steps from the inputs' state."""
        lead, width = inputs.shape[:-1], len(self.units.span)
        if not self.clone:
            return np.zeros((*lead, 2 * self.period, width))
        return self.clone(inputs).reshape(*lead, -1, width) * self.units.spread

    def choose(self, inputs: Floats) -> Floats:
        """(period, action): the plan for one decision, which is the chooser's if there is one."""
        if not (self.chooser and isinstance(self.clone, Flow)):
            return self.plan(inputs)[: self.period]
        seen, chunks = self.clone.offer(inputs)
        plans = chunks.reshape(len(seen), -1, len(self.units.span))[:, : self.period]
        plans = plans * self.units.spread
        return plans[self.chooser(np.hstack([seen, plans.mean(axis=1)])).argmax()]

    def correction(self, inputs: Floats, planned: Floats, draws: Floats | None = None) -> Floats:
        """What is added to the plan; exploring, if given standard normal `draws`."""
        x = np.zeros_like(planned)
        if self.actor:
            x = self.actor(np.concatenate([inputs, planned]) if self.clone else inputs)
        if self.head == "gaussian":
            x, log_std = np.split(x, 2)
            return np.tanh(x if draws is None else x + np.exp(np.clip(log_std, *LOG_STD)) * draws)
        if self.head == "tanh":
            return np.tanh(x) + (0 if draws is None else self.noise * self.units.spread * draws)
        if self.head == "softmax" and draws is not None:
            from scipy.special import log_ndtr

            x = x - np.log(-log_ndtr(draws))  # Gumbel noise.
        return np.eye(len(x))[x.argmax()]

    def shares_clone(self, other: "Policy") -> bool:
        """Whether the one's actor can correct the other's plans."""
        ours, theirs = (each.clone.arrays("") if each.clone else {} for each in (self, other))
        return ours.keys() == theirs.keys() and all(
            np.array_equal(array, theirs[name]) for name, array in ours.items()
        )

    def require(self, signature: dict[str, Any]) -> None:
        """Refuse a robot other than the one that the policy was trained for."""
        for key in sorted({*signature, *self.signature}, reverse=True):
            ours, theirs = self.signature.get(key), signature.get(key)
            if ours != theirs:
                raise OtilError(
                    f"the policy was trained for another robot: its {key} is {ours}, "
                    f"and this robot's {theirs}"
                )

    def require_units(self, layout: Layout) -> None:
        """Refuse a policy whose demos had a joint where this robot's cannot be, as in degrees."""
        units = self.units
        spread = np.where(units.scale == 1, 0, units.scale)  # 1 marks a constant.
        reached = np.abs(units.mean @ units.anchors) + spread @ np.abs(units.anchors)
        possible = 2 * np.maximum(np.maximum(-layout.low, layout.high), np.pi)
        if (is_beyond := reached > possible).any():
            at = is_beyond.argmax()
            raise OtilError(
                f"the policy's demos are in other units, such as degrees: they take "
                f"{layout.action_names[at]} as far as {reached[at]:.3g}, and `low` and `high` "
                f"are {layout.low[at]:g} and {layout.high[at]:g}"
            )

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self.units, name) for name in _UNITS}
        if phases := self.units.phases:
            arrays |= {"phase_means": phases.means, "phase_scales": phases.scales}
            arrays["dwell"] = np.array(phases.dwell)
        if self.units.levels is not None:
            arrays["levels"] = self.units.levels
        arrays |= self.clone.arrays("clone.") if self.clone else {}
        arrays |= self.actor.arrays("") if self.actor else {}
        arrays |= self.chooser.arrays("chooser.") if self.chooser else {}
        if self.encoder:
            arrays["encoder"] = np.frombuffer(self.encoder, np.uint8)
        about = {name: getattr(self, name) for name in _PLAIN}
        return pack(about | {"normalised": not self.actor or self.actor.normalised}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Policy":
        """Read a policy, and check its size, shapes and numbers. Nothing in it is executed."""
        if len(data) > MAX_BYTES:
            raise OtilError(f"the policy is larger than {MAX_BYTES // 2**20} MiB")
        about, arrays = unpack(data, "the policy")
        try:
            if about["format"] == UNCHECKED_FORMAT:
                require_plausible_weights(arrays, "the policy")
                arrays = _from_format_2(arrays)
            policy = cls._assemble(about, arrays)
            policy._check()
        except OtilError:
            raise
        except (LookupError, ArithmeticError, AttributeError, TypeError, ValueError) as error:
            raise OtilError(f"the policy cannot be used: {error}") from error
        return policy

    @classmethod
    def _assemble(cls, about: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Policy":
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it has a NaN or an infinity")
        phases = None
        if "phase_means" in arrays:
            phases = Phases(arrays["phase_means"], arrays["phase_scales"], float(arrays["dwell"]))
        plain = {name: arrays[name] for name in _UNITS}
        units = Units(**plain, phases=phases, levels=arrays.get("levels"))
        actor, chooser = read_layers(arrays, ""), read_layers(arrays, "chooser.")
        return cls(
            units=units,
            clone=_clone(arrays),
            actor=Network(actor, normalised=bool(about["normalised"])) if actor else None,
            chooser=Network(chooser) if chooser else None,
            encoder=arrays["encoder"].tobytes() if "encoder" in arrays else None,
            **{name: about[name] for name in _PLAIN if name in about},
        )

    def _check(self) -> None:
        units, signature = self.units, self.signature
        if self.head not in get_args(Head) or not 0 <= self.version < 2**53:
            raise ValueError("its head or its version is unknown")
        if not (0 <= self.noise <= 2 and 0 <= self.smoothing < 1 and units.scale.min() > 0):
            raise ValueError("its noise or its scale is out of range")
        if not 1 <= self.period <= 10_000:
            raise ValueError("its period is out of range")
        state = np.zeros(len(signature["state"]))
        inputs = units.follow(state[None])[0]
        plan = self.choose(inputs)
        command = units.commands(plan[self.period - 1] + self.correction(inputs, plan[0]), state)
        is_whole = units.decided(command).shape == command.shape == (len(signature["action"]),)
        is_whole &= not self.chooser or isinstance(self.clone, Flow)
        if not (is_whole and (self.clone or self.actor)):
            raise ValueError("its layers do not fit its robot")


def _clone(arrays: dict[str, np.ndarray]) -> Kernel | Flow | None:
    if "clone.points" in arrays:
        return Kernel(*(arrays[f"clone.{name}"] for name in KEYS))
    layers = read_layers(arrays, "clone.")
    if not layers:
        return None
    return Flow(Network(layers, skips=True), arrays["clone.scramble"], arrays["clone.lens"])


def _from_format_2(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """It had an actor alone, computed in float64, and a place in the state for each anchor."""
    anchors = np.arange(len(arrays["mean"]))[:, None] == arrays["anchors"]
    added = {"anchors": anchors, "spread": np.ones_like(arrays["span"])}
    return {name: array.astype(np.float64) for name, array in (arrays | added).items()}
