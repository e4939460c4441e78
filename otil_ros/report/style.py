"""What all plots share."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.vision.binding import encoder_of

GOOD, BAD, PLAIN, USUAL = "#0072b2", "#d55e00", "#444444", "#009e73"
MOST_COLOURS, SHADES = 20, "viridis"
_STYLE: Any = {
    "text.parse_math": False,  # A dollar sign in a user's name is just that.
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    with rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise OtilError(f"{path}: a plot is a .png, .svg or .pdf file")
    figure.savefig(path, dpi=110)


def colour(demo: int, count: int) -> tuple[float, float, float, float]:
    """Each of a few demos has its own colour, and many shade from first to last."""
    if count > MOST_COLOURS:
        return colormaps[SHADES](demo / (count - 1))
    return colormaps["tab20"](2 * demo % 20 + demo // 10)


def trend(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A mean of the points nearby, weighted by a bell that spans about a fifth of the whole."""
    grid = np.linspace(x.min(), x.max(), 100)
    width = max(np.ptp(x) / 20, np.diff(np.sort(x)).max(initial=0) / 3, 1e-9)
    weights = np.exp(-0.5 * ((grid[:, None] - x) / width) ** 2)
    return grid, weights @ y / weights.sum(axis=1)


def folded(text: str, width: int = 40) -> str:
    """The whole text, on as many lines as it needs."""
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def demo_names(episodes: Sequence[Episode]) -> list[str]:
    """Their names, less the folders that they all share."""
    paths = [episode.name.split("/") for episode in episodes]
    levels = zip(*(path[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return ["/".join(path[shared:]) for path in paths]


def contact_sheets(demos: Demos) -> dict[str, Any]:
    """For each camera, frames of the demos with their keypoints."""
    if not (encoder := encoder_of(demos.layout)):
        return {}
    from otil_ros.vision.drawing import contact_sheet  # OpenCV is slow to import.

    return contact_sheet(encoder)


def time_axis(demos: Demos) -> tuple[float, str]:
    """The length of a step, and its unit."""
    return (1 / demos.layout.robot.rate, "seconds") if demos.layout else (1.0, "steps")
