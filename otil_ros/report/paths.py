"""The picture that `otil demo` leaves: what was shown, and what was learned."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.report.quantities import Quantity, quantities
from otil_ros.report.style import BAD, GOOD, PLAIN, drawing, folded, save, trend
from otil_ros.robot.coordinate import Kind
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import Evaluation


def plot_run(path: Path, run: Run, demos: Demos, policy: Evaluation, clone: Evaluation) -> None:
    """Draw the paths of the first point in the state, and the learning curve."""
    plane = _plane(demos)
    with drawing(12, 4) as figure:
        shown, cloned, learned, curve = figure.subplots(1, 4)
        count = len(demos.episodes)
        _draw(shown, f"{count} scripted demos", demos.episodes, [PLAIN] * count, plane)
        for axes, name, result in ((cloned, "The clone", clone), (learned, "PWIL", policy)):
            colours = [GOOD if success else BAD for success in result.successes]
            _draw(
                axes, f"{name}: {result.success_rate:.0%} success", result.episodes, colours, plane
            )
            axes.sharex(shown)
            axes.sharey(shown)
        shown.autoscale()
        shown.set_ylabel(folded(plane[1].heading))
        for colour, label in ((GOOD, "success"), (BAD, "failure")):
            learned.plot([], [], "o-", color=colour, label=label, markersize=3)
        title = "A dot ends each path"
        figure.legend(loc="outside lower center", ncols=2, frameon=False, title=title)
        if rows := run.history:
            steps, distances = np.array([(row["steps"] / 1000, row["distance"]) for row in rows]).T
            curve.plot(steps, distances, ".", color=GOOD, markersize=3, alpha=0.3)
            curve.plot(*trend(steps, distances), color=GOOD, linewidth=2)
            curve.set_ylim(0, 1.2 * np.quantile(distances, 0.95) + 0.01)
        curve.set(title="Training episodes", xlabel="thousand steps")
        curve.set_ylabel("distance to the demos (deviations)")
        save(figure, path)


def _plane(demos: Demos) -> list[Quantity]:
    """A point from above, or a keypoint in its image; or failing those, the first two signals."""
    every = quantities(demos)
    points = [
        each
        for each in every
        if (own := each.coordinate)
        and (own.kind is Kind.KEYPOINT or (own.kind is Kind.POSITION and own.axis in ("x", "y")))
    ]
    return (points if len(points) > 1 else every * 2)[:2]


def _draw(
    axes: Axes, title: str, episodes: list[Episode], colours: list[str], plane: list[Quantity]
) -> None:
    for episode, colour in zip(episodes, colours, strict=True):
        x, y = (each.of(episode.states) for each in plane)
        axes.plot(x, y, color=colour, linewidth=0.8, alpha=0.6)
        axes.plot(x[-1], y[-1], "o", color=colour, markersize=3)
    axes.set(title=title, xlabel=folded(plane[0].heading))
