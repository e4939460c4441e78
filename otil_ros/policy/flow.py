"""Flow matching (Lipman et al., arXiv 2210.02747), the clone of many demos."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.policy.network import Network

STEPS = 5
AMPLITUDE = 2**0.5  # Of a wave whose variance is 1.


@dataclass(frozen=True)
class Flow:
    """Carries noise to one of the chunks that the demos have for these inputs.

    The noise is a scramble of the inputs, so an episode can be repeated. From the middle of the
    noise, two ways can cancel out, and the robot would stand there for good.
    """

    velocity: Network
    """From the inputs, the chunk so far, and the time in [-2, 2]."""
    scramble: Floats
    """(inputs, outputs): the frequencies of the waves that give the noise."""

    def __call__(self, inputs: Floats) -> Floats:
        chunk = AMPLITUDE * np.sin(inputs @ self.scramble)
        for step in range(STEPS):
            time = np.full_like(chunk[..., :1], 4 * step / STEPS - 2)
            chunk += self.velocity(np.concatenate([inputs, chunk, time], axis=-1)) / STEPS
        return chunk

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return self.velocity.arrays(prefix) | {f"{prefix}scramble": self.scramble}
