"""The robot's units, and the networks'."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.rewards.phases import Phases

CLIP = 10.0  # Inputs are cut off at this many standard deviations.
WAVES = 4  # The share of the phases that is done is an input, as it is and as this many cosines.


@dataclass(frozen=True)
class Units:
    """States are standardised. An action in [-1, 1] spans what a command may usefully be.

    An action is a step from `state @ anchors`, which is the measured position under a position
    command, and zero under any other.
    """

    mean: Floats
    scale: Floats
    centre: Floats
    span: Floats
    anchors: Floats
    spread: Floats
    """How much each action varies in the demos. Exploration is in proportion to it."""
    phases: Phases | None = None
    levels: Floats | None = None
    """(2, action): the two goals that a gripper was ever given, and zeros for other commands."""

    @property
    def width(self) -> int:
        """Of `inputs`."""
        return len(self.mean) + (1 + WAVES) * bool(self.phases)

    def inputs(self, states: Floats, positions: Floats | float = 0) -> Floats:
        scaled = np.minimum(np.maximum((states - self.mean) / self.scale, -CLIP), CLIP)
        if not self.phases:
            return scaled
        done = np.asarray(positions)[..., None] / len(self.phases)
        return np.concatenate([scaled, done, np.cos(np.pi * done * np.arange(1, WAVES + 1))], -1)

    def follow(self, states: Floats) -> Floats:
        """The inputs at each step of an episode."""
        return self.inputs(states, self.phases.positions(states) if self.phases else 0)

    def commands(self, actions: Floats, states: Floats) -> Floats:
        return self.centre + states @ self.anchors + self.span * actions

    def decided(self, commands: Floats) -> Floats:
        """A gripper with `levels` takes the nearer. Half a goal would hold up the whole one."""
        if self.levels is None:
            return commands
        low, high = self.levels
        return np.where(low < high, np.where(commands > (low + high) / 2, high, low), commands)

    def actions(self, commands: Floats, states: Floats) -> Floats:
        return (commands - self.centre - states @ self.anchors) / self.span
