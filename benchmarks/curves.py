"""Draws `docs/curves.png` from the results that `learning.py smooth jerky` has kept."""

import json

from learning import ROWS
from matplotlib.figure import Figure

SEEDS = 5


def main() -> None:
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    for axes, job in zip(
        figure.subplots(2, 3, sharey=True).flat, ROWS["smooth"] + ROWS["jerky"], strict=True
    ):
        for seed in range(SEEDS):
            curve = json.loads(job.path(seed).read_text())["curve"]
            steps, scores = zip(*curve, (job.steps[-1], curve[-1][1]), strict=True)
            axes.step([step / 1000 for step in steps], scores, where="post", linewidth=1.2)
        axes.axhline(0.9, color="grey", linestyle=":")
        axes.set(title=job.task, ylim=(-0.05, 1.1))
    figure.supxlabel("Thousand steps. One line for each seed; at step 0 it is behaviour cloning.")
    figure.supylabel("Score of the delivered policy")
    figure.savefig("docs/curves.png", dpi=90)


if __name__ == "__main__":
    main()
