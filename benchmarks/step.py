"""Times `PWIL.step` beside a float32 NumPy step, at three sizes."""

import time
from collections.abc import Callable

import numpy as np
from tasks import demo_file

from otil_ros import PWIL
from otil_ros.arrays import Floats

HORIZON = 1000


class NumpyStep:
    """One BLAS product for all distances, then argmin until the mass is placed."""

    def __init__(self, atoms: Floats) -> None:
        self._mean, self._scale = atoms.mean(axis=0), atoms.std(axis=0)
        self._atoms = ((atoms - self._mean) / self._scale).astype(np.float32)
        self._halves = (self._atoms**2).sum(axis=1) / 2

    def reset(self) -> None:
        self._units, self._live = [HORIZON] * len(self._atoms), self._halves.copy()

    def step(self, x: Floats) -> float:
        point = ((x - self._mean) / self._scale).astype(np.float32)
        scores, own = self._live - self._atoms @ point, float(point @ point)
        mass, cost = len(self._units), 0.0
        while mass:
            j = scores.argmin()
            sent = min(mass, self._units[j])
            cost += sent * max(2 * float(scores[j]) + own, 0) ** 0.5
            mass -= sent
            self._units[j] -= sent
            if not self._units[j]:
                scores[j] = self._live[j] = np.inf
        return 5 * np.exp(-5 * cost / len(self._units) / len(x) ** 0.5)


def _episodes(name: str) -> Floats:
    file = np.load(demo_file(name))
    return np.concatenate([file["observations"][:, :-1], file["actions"]], axis=2).astype(float)


def _time(
    reset: Callable[[], None], step: Callable[[Floats], float], episode: list[Floats]
) -> tuple[float, float]:
    best = np.inf
    for _ in range(7):
        reset()
        start = time.perf_counter()
        earned = sum(map(step, episode))
        best = min(best, time.perf_counter() - start)
    return best / len(episode) * 1e6, earned


def main() -> None:
    rng = np.random.default_rng(0)
    hopper, walker = _episodes("smooth/Hopper"), _episodes("jerky/Walker2d")
    cheetah = _episodes("smooth/HalfCheetah")
    many = np.tile(np.vstack(walker[:10]), (10, 1))
    many += 0.05 * many.std(axis=0) * rng.standard_normal(many.shape)
    cases = [
        ("Hopper, 1 demo", hopper[0], hopper[10]),
        ("Walker2d, 11 demos with noise", many[-11_000:], walker[10]),
        ("Walker2d, 100 demos with noise", many, walker[10]),
        (
            "HalfCheetah, 11 demos",
            np.vstack(cheetah),
            cheetah[10] + 0.2 * cheetah[10].std(axis=0) * rng.standard_normal((HORIZON, 23)),
        ),
        *(
            (
                "Gaussian noise",
                rng.standard_normal((size, width)),
                rng.standard_normal((HORIZON, width)),
            )
            for size, width in ((1000, 14), (11_000, 23), (100_000, 23))
        ),
    ]
    print("| Atoms | D, d | `PWIL.step` (µs) | NumPy (µs) | Times faster |\n|---|---|---|---|---|")
    for name, atoms, episode in cases:
        ours, theirs = (
            _time(each.reset, each.step, list(episode)) for each in (PWIL(atoms), NumpyStep(atoms))
        )
        np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-2)
        print(
            f"| {name} | {len(atoms):,}, {atoms.shape[1]} "
            f"| {ours[0]:.1f} | {theirs[0]:.1f} | {theirs[0] / ours[0]:.1f} |"
        )


if __name__ == "__main__":
    main()
