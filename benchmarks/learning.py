"""Trains the named rows on several seeds, and prints their table.

Each result is kept under `runs/benchmarks/`, so a second call only prints. The task's own score is
measured afterwards, on every policy that a run delivered; the run never sees it.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tasks import make_task

from otil_ros.sim.rollout import Simulator, evaluate

RESULTS = Path("runs/benchmarks")
FIRST_START = 2000  # The demos' starts are 1000 to 1010.
SMOOTH = [f"smooth/{name}" for name in ("Hopper", "Walker2d", "HalfCheetah", "Ant")]


class Job(NamedTuple):
    task: str
    algo: str
    steps: tuple[int, ...]
    """The run is trained to each of these in turn."""
    words: tuple[str, ...] = ()

    def path(self, seed: int) -> Path:
        parts = (self.task.replace("/", "-"), self.algo, *self.words, *self.steps, seed)
        return RESULTS / ("_".join(map(str, parts)) + ".json")


ROWS = {
    "smooth": [Job(task, "pwil", (10_000, 30_000)) for task in SMOOTH],
    "jerky": [
        Job("jerky/Walker2d", "pwil", (20_000, 30_000)),
        Job("jerky/HalfCheetah", "pwil", (50_000,)),
    ],
    "robots": [Job(task, "pwil", (20_000,)) for task in ("push", "dock")],
    "subsampled": [Job(task, "pwil", (50_000,), ("subsample=20",)) for task in SMOOTH],
    "no-clone": [Job(task, "pwil", (30_000,), ("clone=false",)) for task in SMOOTH],
    "sqil": [Job(task, "sqil", (100_000,)) for task in SMOOTH[:2]],
    "gail": [Job(task, "gail", (10_000, 30_000)) for task in SMOOTH[:2]],
    "starts": [
        Job("dock-turned", "pwil", (20_000,)),
        Job("dock-turned", "sqil", (30_000,)),
        Job("lander-shifted", "sqil", (100_000,)),
    ],
    "pwil-ablations": [
        Job(task, "pwil", (30_000,), ("clone=false", word))
        for task in SMOOTH[::2]
        for word in ("state_only=true", "standardise=false", "fill_buffer=false", "capacity=false")
    ],
    "sqil-ablations": [
        Job("lander-shifted", "sqil", (100_000,), (word,))
        for word in ("demo_share=1", "gamma=0", "balanced=false")
    ],
}


def measure(job: Job, seed: int) -> None:
    from otil_ros.learning.session import open_learner

    task = make_task(job.task, seed)
    env, scores = task.problem.env, {}
    for algo, steps in (("bc", ()), (job.algo, job.steps)):
        with tempfile.TemporaryDirectory() as folder:
            learner = open_learner(
                task.problem, task.demos, Path(folder), algo, job.words, seed, "cpu"
            )
            with closing(learner):
                for total in steps:
                    for _ in learner.train(Simulator(env, seed), total):
                        pass
            scores[algo] = [
                (
                    int(path.stem),
                    task.score(evaluate(env, learner.run.policy(at), task.episodes, FIRST_START)),
                )
                for at, path in enumerate(learner.run.policies)
            ]
    job.path(seed).write_text(json.dumps({"bc": scores["bc"][0][1], "curve": scores[job.algo]}))


def score_at(curve: list[tuple[int, float]], steps: float) -> float:
    return [score for step, score in curve if step <= steps][-1]


def table_row(job: Job, seeds: int) -> str:
    results = [json.loads(job.path(seed).read_text()) for seed in range(seeds)]
    curves, clones = [r["curve"] for r in results], np.array([r["bc"] for r in results])
    firsts = [
        min((step for step, score in curve if score >= 0.9), default=np.inf) for curve in curves
    ]
    scores = {steps: [score_at(curve, steps) for curve in curves] for steps in job.steps}
    lows = np.array([min(score for _, score in curve) for curve in curves])
    cells = [
        job.task,
        " ".join((job.algo, *job.words)),
        f"{np.median(clones):.2f}",
        f"{np.median(firsts):,.0f}".replace("inf", "not reached"),
        "; ".join(
            f"{np.median(each):.2f} ({min(each):.2f}) at {steps:,}"
            for steps, each in scores.items()
        ),
        f"{(scores[job.steps[-1]] - clones).min():+.2f}, {(lows - clones).min():+.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=list(ROWS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    jobs = [job for row in args.rows for job in ROWS[row]]
    missing = [
        (job, seed) for job in jobs for seed in range(args.seeds) if not job.path(seed).exists()
    ]
    with ProcessPoolExecutor(args.processes, get_context("spawn")) as pool:
        for future in [pool.submit(measure, *each) for each in missing]:
            future.result()
    print(
        "| Task | Method | BC | Steps to 0.9 | Median (worst) score "
        "| Worst against BC: at the end, ever |"
    )
    print("|---|---|---|---|---|---|")
    print("\n".join(table_row(job, args.seeds) for job in jobs))


if __name__ == "__main__":
    main()
