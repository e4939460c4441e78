"""Flow matching (Lipman et al., arXiv 2210.02747), the clone of many demos."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.policy.network import Network

STEPS = 5


@dataclass(frozen=True)
class Flow:
    """Carries noise to one of the chunks that the demos have for these inputs.

    It starts from the middle of the noise, so it gives a likely chunk, and always the same one.
    """

    velocity: Network
    """From the inputs, the chunk so far, and the time in [-2, 2]."""

    @property
    def width(self) -> int:
        return len(self.velocity.layers[-1][1])

    def __call__(self, inputs: Floats) -> Floats:
        chunk = np.zeros((*inputs.shape[:-1], self.width))
        for step in range(STEPS):
            time = np.full_like(chunk[..., :1], 4 * step / STEPS - 2)
            chunk += self.velocity(np.concatenate([inputs, chunk, time], axis=-1)) / STEPS
        return chunk

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return self.velocity.arrays(prefix)
