"""The picture that `otil demo` leaves: what was shown, and what was learned."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.report.style import BAD, GOOD, PLAIN
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import Evaluation


def plot_run(path: Path, run: Run, demos: Demos, policy: Evaluation, clone: Evaluation) -> None:
    """Draw, from above, the paths of the first position in the state; and the learning curve."""
    assert demos.layout
    names = demos.layout.state_names
    x = next(at for at, name in enumerate(names) if name.endswith("position.x"))
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    shown, cloned, learned, curve = figure.subplots(1, 4)
    _draw(
        shown,
        f"{len(demos.episodes)} scripted demos",
        demos.episodes,
        [PLAIN] * len(demos.episodes),
        x,
    )
    for axes, name, result in ((cloned, "Behaviour cloning", clone), (learned, "PWIL", policy)):
        colours = [GOOD if success else BAD for success in result.successes]
        _draw(axes, f"{name}: {result.success_rate:.0%} success", result.episodes, colours, x)
        axes.sharex(shown)
        axes.sharey(shown)
    for axes in (shown, cloned, learned):
        axes.set_xlabel(f"{names[x].partition(':')[0]} x (m)")
    shown.autoscale()
    shown.set_ylabel("y (m)")
    for colour, label in ((GOOD, "success"), (BAD, "failure")):
        learned.plot([], [], "o-", color=colour, label=label, markersize=3)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, title="A dot ends each path")

    steps, rewards = np.array([(row["steps"], row["mean_reward"]) for row in run.history]).T
    curve.plot(steps / 1000, rewards, ".", color=GOOD, markersize=3)
    curve.set(title="Training episodes", xlabel="thousand steps", ylabel="mean reward / alpha")
    figure.savefig(path, dpi=110)


def _draw(axes: Axes, title: str, episodes: list[Episode], colours: list[str], x: int) -> None:
    for episode, colour in zip(episodes, colours, strict=True):
        points = episode.states[:, x : x + 2]
        axes.plot(*points.T, color=colour, linewidth=0.8, alpha=0.6)
        axes.plot(*points[-1], "o", color=colour, markersize=3)
    axes.set_title(title)
