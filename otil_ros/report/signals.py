"""The plot of `otil inspect`: each signal across the demos, and their distances."""

import math
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from otil_ros.demos.load import Demos
from otil_ros.report.style import BAD, GOOD, drawing, save, short, time_axis
from otil_ros.rewards.compare import Comparison

COLUMNS, MOST_SIGNALS, MOST_POINTS = 4, 47, 2000


def plot_signals(path: Path, demos: Demos, comparison: Comparison) -> None:
    names, (period, unit) = [name for each in demos.names for name in each], time_axis(demos)
    shown, count, odd = names[:MOST_SIGNALS], len(demos.episodes), comparison.odd_one
    rows = math.ceil((len(shown) + (count > 1)) / COLUMNS)
    with drawing(3.3 * COLUMNS, 1.9 * rows + 0.6) as figure:
        panels = [figure.add_subplot(rows, COLUMNS, at + 1) for at in range(len(shown))]
        for number, demo in enumerate(demos.episodes):
            stride = math.ceil(len(demo) / MOST_POINTS)
            times, values = np.arange(0, len(demo), stride) * period, demo.atoms[::stride].T
            look = (BAD, 1.0, 3) if number == odd else (GOOD, max(count**-0.4, 0.2), 2)
            for axes, signal in zip(panels, values, strict=False):
                axes.plot(
                    times, signal, linewidth=0.9, color=look[0], alpha=look[1], zorder=look[2]
                )
        for axes, name in zip(panels, shown, strict=True):
            axes.set_title(short(name))
        if count > 1:
            axes = figure.add_subplot(rows, COLUMNS, len(shown) + 1)
            figure.colorbar(axes.imshow(comparison.distances, aspect="auto"))
            axes.set_title("Wasserstein distance between demos")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(5, integer=True))
        title = f"{count} demo(s), against {unit}"
        title += f"; the first {len(shown)} of {len(names)} signals" * (len(shown) < len(names))
        figure.suptitle(title + f". In orange, the odd one out: number {odd}" * (odd is not None))
        save(figure, path)
