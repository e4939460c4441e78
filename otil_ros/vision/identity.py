"""Learns to tell one object from others of its colour, by following it through the demos."""

from collections.abc import Sequence

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.vision.detector import Blob

STRIDE = 0.1  # Image widths that an object may move between samples, beyond its own size.
RIDGE = 0.05


def learn_identity(
    found: Sequence[list[Blob]], looks: Sequence[Floats], spans: list[Indices], seed: int
) -> Floats:
    """Linear weights on `looks` that are above 0 for the blob `seed` of the first sample.

    They are fitted along its track in the first demo, and then along their own in all.
    """
    chosen = _follow(found, spans[0], [np.zeros(len(each)) for each in found], found[0][seed])
    weights = _fit(looks, chosen)
    for _ in range(2):
        scores = [each @ weights if len(each) else each for each in looks]
        for span in spans[1:]:
            chosen |= _follow(found, span, scores, None)
        weights = _fit(looks, chosen)
    return weights


def _follow(
    found: Sequence[list[Blob]], span: Indices, scores: list[Floats], last: Blob | None
) -> dict[int, int]:
    """For each sample, the object's place among the blobs; -1 if it is hidden."""
    chosen: dict[int, int] = {}
    others: list[Blob] = []
    for at in span.tolist():
        costs = -np.array(scores[at])
        for index, blob in enumerate(found[at] if last else []):
            assert last
            is_other = any(blob.distance(other) < blob.distance(last) / 2 for other in others)
            costs[index] += blob.distance(last) / (STRIDE + last.size) + 2 * is_other
        is_seen = len(costs) and costs.min() < (1 if last else 0.5)
        chosen[at] = int(costs.argmin()) if is_seen else -1
        last = found[at][chosen[at]] if is_seen else last
        others = [blob for index, blob in enumerate(found[at]) if index != chosen[at]]
    return chosen


def _fit(looks: Sequence[Floats], chosen: dict[int, int]) -> Floats:
    rows = np.array([row for at in chosen for row in looks[at]])
    signs = [1 if n == index else -1 for at, index in chosen.items() for n in range(len(looks[at]))]
    gram = rows.T @ rows + RIDGE * np.eye(rows.shape[1])
    return np.asarray(np.linalg.solve(gram, rows.T @ signs), np.float64)
