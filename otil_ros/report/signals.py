"""The plot of `otil inspect`: each signal across the demos, and their distances."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos
from otil_ros.report import style
from otil_ros.report.quantities import Quantity, quantities
from otil_ros.report.style import MOST_COLOURS, PLAIN, colour, contact_sheets, demo_names, folded
from otil_ros.rewards.compare import Comparison

COLUMNS, MOST_SIGNALS, MOST_DEMOS, MOST_POINTS = 4, 47, 60, 1000
DASHES = (0, (3, 2))


def plot_signals(path: Path, demos: Demos, comparison: Comparison) -> None:
    everything, count, odd = quantities(demos), len(demos.episodes), comparison.odd_one
    shown, (period, unit) = everything[:MOST_SIGNALS], style.time_axis(demos)
    drawn = np.linspace(0, count - 1, min(count, MOST_DEMOS)).astype(int).tolist()
    drawn = [number for number in drawn if number != odd] + [odd] * (odd is not None)
    colours = ["black" if number == odd else colour(number, count) for number in drawn]
    tracks: list[tuple[Any, Floats]] = []
    for number in drawn:
        demo = demos.episodes[number]
        stride = math.ceil(len(demo) / MOST_POINTS)
        tracks.append((np.arange(0, len(demo), stride) * period, demo.atoms[::stride]))
    widths = [2.0 if number == odd else 1.0 if count <= MOST_COLOURS else 0.6 for number in drawn]

    columns = min(COLUMNS, panels := len(shown) + (count > 1))
    rows = math.ceil(panels / columns)
    width, sheets = max(3.4 * columns, 9), contact_sheets(demos)
    heights = [2.3 * rows + 1.4, *(width * len(s) / s.shape[1] + 0.3 for s in sheets.values())]
    with style.drawing(width, sum(heights)) as whole:
        figure, *below = whole.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for part, (topic, sheet) in zip(below, sheets.items(), strict=True):
            axes = part.subplots()
            axes.imshow(sheet)
            axes.set_title(f"{topic}: the keypoints that the policy sees")
            axes.set_axis_off()
        for at, quantity in enumerate(shown):
            axes = figure.add_subplot(rows, columns, at + 1)
            for lines, dashes, alpha in zip(
                _lines(quantity, tracks), ("solid", DASHES), (1, 0.6), strict=True
            ):
                look: Any = {"colors": colours, "linewidths": widths, "alpha": alpha}
                axes.add_collection(LineCollection(lines, linestyles=[dashes], **look))
            axes.autoscale_view()
            axes.set_title(folded(quantity.title), y=1)
            axes.set(xlabel=unit, ylabel=quantity.unit)
            axes.locator_params(nbins=5)
        if count > 1:
            _distances(figure, figure.add_subplot(rows, columns, panels), comparison)
        _legend(figure, demos, odd, any(each.command is not None for each in shown))
        title = f"{count} demo{'s' * (count > 1)}"
        title += f", of which {len(drawn)} are drawn" * (len(drawn) < count)
        title += f"; the first {len(shown)} of {len(everything)} signals" * (shown != everything)
        figure.suptitle(title)
        style.save(whole, path)


def _lines(
    quantity: Quantity, tracks: list[tuple[Floats, Floats]]
) -> tuple[list[Floats], list[Floats]]:
    """Each demo's values, and the commands that they follow."""
    measured, commanded = [], []
    for times, atoms in tracks:
        values = np.unwrap(quantity.of(atoms)) if quantity.is_angle else quantity.of(atoms)
        if quantity.command is not None:
            commands = atoms[:, quantity.command]
            if quantity.is_angle:  # Onto the command's turn.
                values = values + 2 * np.pi * np.round((commands[0] - values[0]) / (2 * np.pi))
            commanded.append(np.column_stack([times, commands]))
        measured.append(np.column_stack([times, values]))
    return measured, commanded


def _distances(figure: SubFigure, axes: Axes, comparison: Comparison) -> None:
    count = len(comparison.distances)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("demo")
    if count > MOST_COLOURS:
        shades = [colour(number, count) for number in range(count)]
        axes.scatter(range(count), comparison.typical, 6, shades)
        axes.set(title="Wasserstein distance to the other demos", ylabel="deviations")
        axes.set_ylim(bottom=0)
    else:
        image = axes.imshow(comparison.distances, aspect="auto", cmap="Greys")
        figure.colorbar(image, label="deviations")
        axes.set(title="Wasserstein distance between demos", ylabel="demo")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _legend(figure: SubFigure, demos: Demos, odd: int | None, has_commands: bool) -> None:
    count, names = len(demos.episodes), demo_names(demos.episodes)
    entries = {
        folded(f"{number}: {names[number]}"): Line2D([], [], color=colour(number, count))
        for number in range(count if count <= MOST_COLOURS else 0)
    }
    if odd is not None:
        entries.pop(label := folded(f"{odd}: {names[odd]}"), None)
        entries[f"{label} (the odd one out)"] = Line2D([], [], color="black", linewidth=2)
    if has_commands:
        entries["measured"] = Line2D([], [], color=PLAIN)
        entries["commanded"] = Line2D([], [], color=PLAIN, linestyle=DASHES)
    if count > MOST_COLOURS:
        panels: Any = figure.axes
        shades = ScalarMappable(Normalize(0, count - 1), style.SHADES)
        figure.colorbar(shades, ax=panels, label="demo", aspect=50, pad=0.01)
    if entries:
        longest = max(len(line) for label in entries for line in label.splitlines())
        columns = max(int(figure.bbox.width / figure.dpi / (0.07 * longest + 0.7)), 1)
        figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False
        )
