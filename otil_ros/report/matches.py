"""The plot of `otil score`: why each step earned what it did."""

from pathlib import Path

import numpy as np

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.report import style
from otil_ros.report.style import GOOD, USUAL, colour, demo_names, folded
from otil_ros.rewards.compare import demo_distances
from otil_ros.rewards.objective import Objective

MOST_SIGNALS, MOST_NAMED = 16, 10


def plot_matches(path: Path, objective: Objective, demos: Demos, episodes: list[Episode]) -> None:
    """A column for each episode: how far it was from the demos, where, and in which signals.

    A reward falls off exponentially, so that even a good episode's looks like none. The distance
    that it was paid for does not, and the demos' own says what is good.
    """
    names, (period, unit) = [name for each in demos.names for name in each], style.time_axis(demos)
    found = [objective.matches(episode) for episode in episodes]
    distances = [np.array([objective.distance(r) for r in each.rewards[:, None]]) for each in found]
    usual = demo_distances(objective, objective.horizon)
    top = max(1.1 * np.quantile(np.concatenate(distances), 0.98), 2 * max(usual, default=0), 0.1)
    worst = np.sort(np.argsort(-sum(each.gaps.mean(axis=0) for each in found))[:MOST_SIGNALS])
    with style.drawing(5.5 + 3.2 * len(episodes), 9) as figure:
        grid = figure.subplots(
            3, len(episodes), sharex=True, sharey="row", squeeze=False, height_ratios=[1, 1, 1.9]
        )
        lines, count = {}, len(demos.episodes)
        for (far, matched, gaps), name, each, distance in zip(
            grid.T, demo_names(episodes), found, distances, strict=True
        ):
            times = np.arange(len(distance)) * period
            far.plot(times, distance, color=GOOD, linewidth=0.6, alpha=0.6, label="each step")
            far.axhline(distance.mean(), color=GOOD, linewidth=2, label="its mean")
            verdict = f"mean distance {distance.mean():.2f}"
            if usual:
                look = {"color": USUAL, "alpha": 0.4, "linewidth": 2, "zorder": 3}
                far.axhspan(min(usual), max(usual), label="a demo's mean,\nto the others", **look)
                verdict += f", {distance.mean() / max(np.median(usual), 1e-9):.1f} times a demo's"
            far.set(title=folded(f"{name}\n{verdict}", 44), ylim=(-0.02 * top, top))
            for demo in np.unique(each.demos):
                own = each.demos == demo
                dots = times[own], each.steps[own] * period
                [lines[demo]] = matched.plot(*dots, ".", markersize=3, color=colour(demo, count))
            image = gaps.imshow(
                each.gaps[:, worst].T,
                aspect="auto",
                extent=(0, len(times) * period, len(worst) - 0.5, -0.5),
                cmap="Oranges",
                vmin=0,
                vmax=top,
                interpolation="nearest",
            )
            gaps.set_xlabel(unit)
        grid[0, 0].set_ylabel("distance (deviations)\nlower is better")
        grid[1, 0].set_ylabel(f"matched to\n({unit} into the demo)")
        grid[2, 0].set_yticks(range(len(worst)), [folded(names[at], 48) for at in worst], size=8)
        figure.colorbar(image, ax=grid[2], label="gap to the match (deviations)", extend="max")
        beside = {"frameon": False, "loc": "upper left", "bbox_to_anchor": (1, 1)}
        grid[0, -1].legend(**beside)
        named, labels = sorted(lines)[:MOST_NAMED], demo_names(demos.episodes)
        handles = [lines[demo] for demo in named]
        grid[1, -1].legend(handles, [folded(labels[n], 24) for n in named], markerscale=3, **beside)
        style.save(figure, path)
