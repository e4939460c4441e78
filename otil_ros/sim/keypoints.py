"""One camera's keypoints in training: projected, and as unsure as a real detector's."""

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.placement import Placement
from otil_ros.sim.projection import sight
from otil_ros.vision.encoder import Encoder

# Deviations from one episode to the next: of the camera's shift (m), turn (rad) and zoom,
WOBBLE = np.array([0.001, 0.001, 0.001, 0.003, 0.003, 0.003, 0.003])
LAG, GAIN = 0.02, 0.03  # of its delay (s), and of a keypoint's size.
NOISE = 0.0007  # From one frame to the next, in image widths; the rays add some 2% of the size.
DROPOUT = 0.005


class Projector:
    """Lasts one episode."""

    def __init__(
        self, placement: Placement, encoder: Encoder, key: str, rng: np.random.Generator
    ) -> None:
        self._placement, self._view, self._rng = placement, encoder.views[key], rng
        self._pinhole = placement.pinhole.moved(rng.normal(0, WOBBLE))
        self.delay = max(rng.normal(placement.delay, LAG), 0.0)
        self._gains = {at: rng.normal(gain, GAIN) for at, gain in placement.gains.items()}
        record = self._view.record
        demo = encoder.demos[record.rows] == rng.integers(encoder.demos.max() + 1)
        self._states, self._recorded = encoder.states[record.rows[demo]], record.keypoints[demo]

    def locate(self, model: mujoco.MjModel, data: mujoco.MjData, share: float) -> Floats:
        """What the model lacks does as it did in one demo, at the same `share` of the episode."""
        located = self._recorded[
            min(int(share * len(self._recorded)), len(self._recorded) - 1)
        ].copy()
        for at, thing in self._placement.ties.items():
            detector = self._view.detectors[at]
            found = sight(model, data, self._pinhole, thing, detector.allowed)
            found[2] *= self._gains[at]
            is_seen = found[2] >= detector.least and self._rng.random() > DROPOUT
            located[at] = found + self._rng.normal(0, NOISE, 3) if is_seen else 0
        return located


def put_things(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    placements: dict[str, Placement],
    encoder: Encoder,
    state: Floats,
) -> None:
    """Move the things to where the keypoints of a state have them.

    One view leaves the distance open, so a thing stays at its height unless two see it.
    """
    for thing in {id(t): t for each in placements.values() for t in each.ties.values()}.values():
        seen = [
            (each.pinhole, encoder.views[key].detectors[at].allowed, numbers)
            for key, each in placements.items()
            for at, own in each.ties.items()
            if own is thing
            for numbers in [state[encoder.views[key].column + 3 * at :][:3]]
        ]
        shown = [each for each in seen if each[2][2] > 0]
        views = shown or [each for each in seen if not model.body_weldid[each[0].body]]
        floor = thing.box(data).mean(axis=0)[2]
        for step in range(4 * bool(views)):
            centre = thing.box(data).mean(axis=0)
            normal, pull = np.diag([1e-6, 1e-6, 1e-3]), np.array([0, 0, 1e-3 * (floor - centre[2])])
            for pinhole, allowed, numbers in views:
                place = numbers[:2]
                if step and (own := sight(model, data, pinhole, thing, allowed, 144))[2]:
                    place = place + pinhole.project(pinhole.on_mount(data, centre))[:2] - own[:2]
                origin, axes = pinhole.in_world(data)
                ray = axes @ [*place, pinhole.focal]
                across = np.eye(3) - np.outer(ray, ray) / (ray @ ray)
                weight = 0.1 / np.square(origin - centre).sum()
                normal, pull = normal + weight * across, pull + weight * across @ (origin - centre)
            move = np.linalg.solve(normal, pull)
            move[2] = max(move[2], floor - centre[2])
            if not thing.shift(model, data, move):
                break
