"""A demo and the policy, as thick lines for the report's page to play."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.sim.target import Target

MOST_FRAMES, MOST_BARS = 500, 40


def animation(target: Target, demo: Episode, policy: Episode, commands: bool) -> dict[str, Any]:
    """The model in motion; or with none, a bar for each signal. `commands` shows those instead."""
    stride = math.ceil(max(len(demo), len(policy)) / MOST_FRAMES)
    values = [(e.actions if commands else e.states)[::stride] for e in (demo, policy)]
    clips = None if commands else _figures(target, values)
    what = "the model" if clips else f"one bar for each {'command' if commands else 'signal'}"
    clips = clips or _bars(values)

    everything = np.vstack([clip.reshape(-1, 5) for clip in clips])
    points, margin = everything[:, :4].reshape(-1, 2), 1.2 * everything[:, 4].max()
    low, size = points.min(axis=0) - margin, np.ptp(points, axis=0) + 2 * margin
    unit = 1000 / size.max()
    rate: Any = target.signature.get("rate")
    period = 1 / rate if rate else getattr(target.env.unwrapped, "dt", 0.02)
    return {
        "what": what,
        "size": (size * unit).round().tolist(),
        "seconds": stride * period,
        "clips": [((c - [*low, *low, 0]) * unit).round().astype(int).tolist() for c in clips],
    }


def _figures(target: Target, states: list[Floats]) -> list[Floats] | None:
    with suppress(ImportError, OtilError):  # A learner's machine may lack MuJoCo or the model.
        from otil_ros.sim.poses import outlines

        clips = [outlines(target, each) for each in states]
        return [clip for clip in clips if clip is not None and clip.size] or None
    return None


def _bars(values: list[Floats]) -> list[Floats]:
    both = np.vstack(values)[:, :MOST_BARS]
    count = both.shape[1]
    low, span = both.min(axis=0), np.maximum(np.ptp(both, axis=0), 1e-9)
    clips = []
    for each in values:
        clip = np.zeros((len(each), count, 5))
        clip[..., 0] = clip[..., 2] = np.arange(count)
        clip[..., 3], clip[..., 4] = (each[:, :count] - low) / span * max(count / 2, 2), 0.3
        clips.append(clip)
    return clips
