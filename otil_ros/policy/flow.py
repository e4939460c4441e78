"""Flow matching (Lipman et al., arXiv 2210.02747), the clone of many demos."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.policy.network import Network

STEPS = 5
AMPLITUDE = 2**0.5  # Of a wave whose variance is 1.
CHOICES = 8  # The chunks that a critic is offered.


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
    lens: Floats
    """(2, inputs): a centre and a gain. For a critic, it magnifies where the demos end."""

    def __call__(self, inputs: Floats, harmonics: Floats | float = 1) -> Floats:
        chunk = AMPLITUDE * np.sin(harmonics * (inputs @ self.scramble))
        for step in range(STEPS):
            time = np.full_like(chunk[..., :1], 4 * step / STEPS - 2)
            chunk += self.velocity(np.concatenate([inputs, chunk, time], axis=-1)) / STEPS
        return chunk

    def offer(self, inputs: Floats) -> tuple[Floats, Floats]:
        """For one state, a row for each choice: what a critic sees of the state, and a chunk."""
        rows, (centre, gain) = np.tile(inputs, (CHOICES, 1)), self.lens
        seen = np.hstack([rows, np.tanh(gain * (rows - centre))])
        # Row by row, BLAS starts no threads. On a busy computer they cost a hundred times the sums.
        return seen, self(rows[:, None], np.arange(1.0, CHOICES + 1)[:, None, None])[:, 0]

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        own = {f"{prefix}scramble": self.scramble, f"{prefix}lens": self.lens}
        return self.velocity.arrays(prefix) | own
