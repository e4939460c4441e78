"""What all plots share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from otil_ros.demos.load import Demos
from otil_ros.errors import OtilError

GOOD, BAD, PLAIN = "#0072b2", "#d55e00", "#444444"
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


def colour(demo: int) -> tuple[float, ...]:
    return tuple(colormaps["tab10"](demo % 10))


def short(name: str) -> str:
    """A signal's name, with no more than is needed to tell it from the others."""
    name = name.replace("pose.", "").replace("twist.", "")
    return name if len(name) < 46 else f"{name[:14]}…{name[-30:]}"


def time_axis(demos: Demos) -> tuple[float, str]:
    """The length of a step, and its unit."""
    return (1 / demos.layout.robot.rate, "seconds") if demos.layout else (1.0, "steps")
