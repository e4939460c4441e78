"""The plot of `otil score`: why each step earned what it did."""

from pathlib import Path

import numpy as np

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.report.style import GOOD, colour, drawing, save, short, time_axis
from otil_ros.rewards.objective import Objective

MOST_SIGNALS = 16


def plot_matches(path: Path, objective: Objective, demos: Demos, episodes: list[Episode]) -> None:
    """A column for each episode: its reward, its matches, and the signals that differed."""
    names, (period, unit) = [name for each in demos.names for name in each], time_axis(demos)
    found = [objective.matches(episode) for episode in episodes]
    worst = np.sort(np.argsort(-sum(each.gaps.mean(axis=0) for each in found))[:MOST_SIGNALS])
    with drawing(4 + 3.6 * len(episodes), 8) as figure:
        grid = figure.subplots(
            3, len(episodes), sharex=True, sharey="row", squeeze=False, height_ratios=[1, 1.2, 1.5]
        )
        lines = {}
        for (paid, matched, gaps), episode, each in zip(grid.T, episodes, found, strict=True):
            times = np.arange(len(each.rewards)) * period
            paid.plot(times, each.rewards, color=GOOD, linewidth=1)
            paid.set(title=Path(episode.name).name, ylim=(0, 1.05 * objective.alpha))
            for demo in np.unique(each.demos):
                own = each.demos == demo
                dots = times[own], each.steps[own] * period
                [lines[demo]] = matched.plot(*dots, ".", markersize=3, color=colour(demo))
            extent = (0, len(times) * period, len(worst) - 0.5, -0.5)
            image = gaps.imshow(
                each.gaps[:, worst].T,
                aspect="auto",
                extent=extent,
                cmap="Oranges",
                vmin=0,
                vmax=3,
                interpolation="nearest",
            )
            gaps.set_xlabel(unit)
        grid[0, 0].set_ylabel("reward")
        grid[1, 0].set_ylabel(f"matched to ({unit} into the demo)")
        grid[2, 0].set_yticks(range(len(worst)), [short(names[at]) for at in worst])
        figure.colorbar(image, ax=grid[2], label="gap to the match, in deviations", extend="max")
        named = sorted(lines)[:10]
        labels = [Path(demos.episodes[demo].name).name for demo in named]
        handles = [lines[demo] for demo in named]
        grid[1, -1].legend(
            handles, labels, frameon=False, markerscale=3, loc="upper left", bbox_to_anchor=(1, 1)
        )
        save(figure, path)
