"""The charts of a run's report, each as SVG."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.report.failures import Parting
from otil_ros.report.quantities import Quantity
from otil_ros.report.style import BAD, GOOD, PLAIN, USUAL, drawing, folded, trend

Rows = list[dict[str, Any]]
MOST_DOTS, MOST_LINES, MOST_POINTS = 400, 10, 300


def curves(rows: Rows, usual: list[float], delivered: int, as_demos: str) -> str:
    """The share of episodes that ended as the demos do, and their distance, over the run."""
    with drawing(10, 5) as figure:
        done, far = figure.subplots(2, sharex=True)
        for name, is_trial, colour in (("exploring", False, PLAIN), ("trials", True, GOOD)):
            if not (own := [row for row in rows if row["trial"] == is_trial]):
                continue
            for axes, key in ((done, "as_demos"), (far, "distance")):
                points = np.array([(r["steps"], r[key]) for r in own if key in r], np.float64)
                if len(points):
                    dots = points[:: len(points) // MOST_DOTS + 1].T
                    axes.plot(*dots, ".", color=colour, alpha=0.25, markersize=4, label=name)
                    axes.plot(*trend(*points.T), color=colour, linewidth=2, label=f"{name}, trend")
        if usual:
            far.axhspan(min(usual), max(usual), color=USUAL, alpha=0.3, label="demo to demos")
        for axes in (done, far):
            axes.axvline(delivered, color=GOOD, linestyle=":", label="policy delivered")
        done.set(ylabel=as_demos, ylim=(-0.05, 1.05))
        done.yaxis.set_major_formatter(PercentFormatter(1))
        top = 1.2 * max(np.quantile([row["distance"] for row in rows], 0.95), *usual, 0.01)
        far.set(xlabel="steps", ylabel="distance (deviations)", ylim=(0, top))
        figure.legend(*far.get_legend_handles_labels(), loc="outside right upper", frameon=False)
        return _svg(figure)


def partings(
    found: Sequence[Parting],
    moments: Sequence[float],
    demos: Sequence[Episode],
    shown: Sequence[Quantity],
    clock: tuple[float, str],
) -> str:
    """How many failures part at each moment of a demo, and the signals in which they do."""
    period, unit = clock
    with drawing(10, 3) as figure:
        counts, *panels = figure.subplots(1, 1 + len(shown), squeeze=False)[0]
        end = max(np.median([len(demo) for demo in demos]) * period, *moments)
        counts.hist(moments, np.linspace(0, end, 21), color=BAD)
        counts.set(title="Where they part", xlabel=f"{unit} into a demo", ylabel="failures")
        counts.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        for axes, quantity in zip(panels, shown, strict=True):
            for demo in demos[:MOST_LINES]:
                axes.plot(*_line(quantity, demo, period), color=PLAIN, alpha=0.35, linewidth=0.8)
            own = sorted(found, key=lambda each: each.column != quantity.column)
            for each in own[: MOST_LINES // 2]:
                axes.plot(*_line(quantity, each.episode, period), color=BAD, linewidth=1)
                value = quantity.of(each.episode.states[each.step])
                axes.plot(each.step * period, value, "o", color="black", markersize=4)
            axes.set(title=folded(quantity.title, 34), xlabel=unit, ylabel=quantity.unit)
        counts.plot([], [], color=PLAIN, alpha=0.5, label="demos")
        counts.plot([], [], color=BAD, label="failures")
        counts.plot([], [], "o", color="black", markersize=4, label="where one parts")
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        return _svg(figure)


def starts(
    shown: Sequence[Quantity], demos: Floats, good: Floats, bad: Floats, more: Floats
) -> str:
    """Each array has a row for a start, with a column for each of the one or two `shown`."""
    with drawing(6.5, 3.6) as figure:
        axes = figure.subplots()
        kinds: list[tuple[Floats, str, Any]] = [
            (demos, "demos", {"marker": "*", "color": "black", "s": 70}),
            (good, "as the demos do", {"color": GOOD, "alpha": 0.5, "s": 16}),
            (bad, "failed", {"marker": "x", "color": BAD}),
            (more, "record here", {"facecolors": "none", "edgecolors": USUAL, "s": 220}),
        ]
        for level, (points, label, look) in enumerate(kinds):
            heights = points[:, 1] if len(shown) > 1 else np.full(len(points), min(level, 2))
            if len(points):
                axes.scatter(points[:, 0], heights, label=label, **look)
        for axis, quantity in zip((axes.xaxis, axes.yaxis), shown, strict=False):
            axis.set_label_text(folded(quantity.heading, 50))
        axes.yaxis.set_visible(len(shown) > 1)
        figure.legend(loc="outside right upper", frameon=False, labelspacing=1)
        return _svg(figure)


def _line(quantity: Quantity, episode: Episode, period: float) -> tuple[Floats, Floats]:
    steps = np.unique(np.linspace(0, len(episode) - 1, MOST_POINTS).astype(int))
    return steps * period, quantity.of(episode.states[steps])


def _svg(figure: Figure) -> str:
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text := io.StringIO(), format="svg", metadata=blank)
    return text.getvalue()[text.getvalue().index("<svg") :]
