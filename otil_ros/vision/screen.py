"""Turns the image observations of a Gymnasium task into vectors: a coarse map, and its sprites."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import lru_cache

import cv2
import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.errors import OtilError
from otil_ros.packing import pack, unpack
from otil_ros.vision.colours import CODES, codes
from otil_ros.vision.detector import blobs
from otil_ros.vision.frames import Frame

SIDE, COMPONENTS = 24, 32  # Of the map, and its principal components.
STEPPED = 8  # The components whose change since the last frame is given too.
COLOURS = 6  # Whose sprites are followed.
SAMPLES, RUN = 600, 300  # Frames that are looked at: far apart, and one after another.
BUSY = 0.04  # A sprite leaves a pixel at least this often in a frame; a score stays longer.


def _rgb(frame: Frame) -> Frame:
    is_rgb = frame.shape[2:] == (3,)
    return frame if is_rgb else np.asarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB))


def _map(frame: Frame) -> Floats:
    return np.ravel(cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA)) / 255


@dataclass(frozen=True, eq=False)
class Screen:
    """A frozen encoder, fitted to the demos' frames with no labels."""

    shape: Indices
    mean: Floats
    components: Floats
    colours: Indices
    """The codes of what moves."""
    allowed: Mask
    """For each colour, the pixels where it is a sprite and not part of the scenery."""
    kept: Mask
    """The numbers that vary, and smoothly."""

    @classmethod
    def fit(cls, frames: Frame) -> "Screen":
        picks = np.unique(np.linspace(0, len(frames) - 2, SAMPLES).astype(int))
        maps = np.array([_map(frames[at]) for at in picks])
        _, scales, axes = np.linalg.svd(maps - maps.mean(axis=0), full_matrices=False)
        axes = axes[: min(COMPONENTS, np.count_nonzero(scales > 1e-3 * scales[0]))]
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]

        now, then = (np.array([codes(_rgb(frames[at + n])) for at in picks]) for n in (0, 1))
        is_changed = now != then
        moved = [np.unique(each[mask]) for each, mask in zip(now, is_changed, strict=True)]
        is_small = np.bincount(now[::8].ravel(), minlength=CODES) < 0.3 * now[::8].size
        changes = np.bincount(np.concatenate(moved), minlength=CODES) * is_small
        busiest = np.argsort(-changes, kind="stable")[:COLOURS]
        colours = busiest[changes[busiest] > len(picks) / 5]
        allowed = np.zeros((len(colours), *now.shape[1:]), bool)
        for mask, colour in zip(allowed, colours, strict=True):
            has = now == colour
            leaves, stays = (
                cv2.blur(each.sum(axis=0, dtype=np.float32), (15, 3))
                for each in (has & is_changed, has)
            )
            mask[:] = leaves + 0.01 >= BUSY * stays

        overall = len(axes) + len(axes[:STEPPED]) + 1
        width = overall + 10 * len(colours)
        shape, everything = np.array(frames.shape[1:]), np.ones(width, bool)
        whole = cls(shape, maps.mean(axis=0), axes, colours, allowed, everything)
        run = whole.encode(frames[:RUN])
        sprites = run[:, overall:].reshape(len(run), 2 * len(colours), 5)
        steps, spread = np.abs(sprites[..., 3:]).mean(axis=0), sprites[..., :2].std(axis=0)
        is_smooth = steps.max(axis=1, initial=0) < 0.4 * spread.max(axis=1, initial=0)
        return replace(whole, kept=np.append(everything[:overall], np.repeat(is_smooth, 5)))

    @property
    def width(self) -> int:
        return int(self.kept.sum())

    def require(self, shape: tuple[int, ...]) -> None:
        if shape != (own := tuple(self.shape.tolist())):
            raise OtilError(f"the images have the shape {shape}, and those of the demos {own}")

    def reader(self) -> Callable[[Frame], Floats]:
        """Reads one episode. Each colour's largest and smallest sprite give x, y, size and step."""
        sprites = np.zeros((len(self.colours), 2, 5))
        last: Floats | None = None

        def read(frame: Frame) -> Floats:
            nonlocal last
            self.require(frame.shape)
            coded = codes(_rgb(frame))
            for pair, colour, allowed in zip(sprites, self.colours, self.allowed, strict=True):
                found = blobs((coded == int(colour)) & allowed, 0.01)
                was_seen, before = pair[:, 2:3] > 0, pair[:, :2].copy()
                pair[:, 2] = 0
                if found:
                    pair[:, :3] = found[0], found[-1]
                pair[:, 3:] = (pair[:, :2] - before) * was_seen
            now = _map(frame) - self.mean
            change, last = now - (now if last is None else last), now
            motion = np.append(self.components[:STEPPED] @ change, np.abs(change).mean())
            return np.concatenate([self.components @ now, motion, sprites.ravel()])[self.kept]

        return read

    def encode(self, frames: Frame) -> Floats:
        """One episode's."""
        return np.array(list(map(self.reader(), frames)))

    def to_bytes(self) -> bytes:
        return pack(
            {"screen": True}, {each.name: getattr(self, each.name) for each in fields(self)}
        )

    @staticmethod
    @lru_cache(maxsize=4)
    def from_bytes(data: bytes) -> "Screen":
        about, arrays = unpack(data, "the encoder")
        if not about.get("screen"):
            raise OtilError("the encoder is for a robot's cameras, not for a Gymnasium task")
        return Screen(**arrays)
