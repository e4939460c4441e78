"""Trains the named rows on several seeds, and prints their table.

Each result is kept under `runs/benchmarks/`, so a second call only prints. The task's own score is
measured beside the run, on the policies that it delivers; the run never sees it.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from tasks import FIRST_START, make_task

from otil_ros.learning.plan import Plan
from otil_ros.policy.policy import Policy
from otil_ros.sim.rollout import Simulator, evaluate

RESULTS = Path("runs/benchmarks")
SMOOTH = [f"smooth/{name}" for name in ("Hopper", "Walker2d", "HalfCheetah", "Ant")]
GOAL = 0.9


class Job(NamedTuple):
    task: str
    algo: str
    steps: tuple[int, ...]
    """The run is trained to each of these in turn."""
    words: tuple[str, ...] = ()
    scored: Literal["all", "until the goal", "at the ends"] = "all"
    seeds: int = 5

    def path(self, seed: int) -> Path:
        parts = (self.task.replace("/", "-"), self.algo, *self.words, *self.steps, seed)
        return RESULTS / ("_".join(map(str, parts)) + ".json")

    def results(self) -> list[dict[str, Any]]:
        paths = map(self.path, range(self.seeds))
        return [json.loads(path.read_text()) for path in paths if path.exists()]

    def is_settled(self) -> bool:
        """Whether most seeds agree on the goal, so that the rest cannot change the verdict."""
        met = [first_at_the_goal(result["curve"]) < np.inf for result in self.results()]
        most = max(met.count(True), met.count(False))
        return self.scored == "until the goal" and most > self.seeds / 2


_ABLATIONS = ("state_only=true", "standardise=false", "fill_buffer=false", "capacity=false")
ROWS = {
    "smooth": [Job(task, "pwil", (10_000, 30_000)) for task in SMOOTH],
    "jerky": [
        Job("jerky/Walker2d", "pwil", (20_000, 30_000)),
        Job("jerky/HalfCheetah", "pwil", (50_000,)),
    ],
    "subsampled": [
        Job(task, "pwil", (50_000,), ("subsample=20",), "until the goal") for task in SMOOTH
    ],
    "no-clone": [
        Job(task, "pwil", (30_000,), ("clone=false",), "until the goal") for task in SMOOTH
    ],
    "sqil": [Job(task, "sqil", (100_000,), (), "until the goal") for task in SMOOTH[:2]],
    "starts": [
        Job("dock-turned", "pwil", (20_000,), (), "at the ends"),
        Job("dock-turned", "sqil", (30_000,), (), "at the ends"),
        Job("lander-shifted", "sqil", (60_000,), (), "at the ends"),
    ],
    "methods": [
        Job(task, algo, (15_000,), (), "at the ends", 3)
        for task in ("smooth/Hopper", "jerky/Walker2d")
        for algo in ("pwil", "sqil", "gail")
    ],
    "pwil-ablations": [
        Job(task, "pwil", (steps,), ("clone=false", *words), "at the ends", 3)
        for task, steps in (("smooth/Hopper", 15_000), ("smooth/HalfCheetah", 8000))
        for words in [(), *zip(_ABLATIONS)]
    ],
    "sqil-ablations": [
        Job("lander-shifted", "sqil", (30_000,), words, "at the ends", 3)
        for words in [(), *zip(("demo_share=1", "gamma=0", "balanced=false"))]
    ],
}


def measure(job: Job, seed: int) -> None:
    from otil_ros.learning.session import open_learner

    if job.path(seed).exists() or job.is_settled():
        return
    task, judged = make_task(job.task, seed), make_task(job.task, seed)

    def score(policy: Policy, episodes: int = task.episodes) -> float:
        return task.score(evaluate(judged.target.env, policy, episodes, FIRST_START))

    curve: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(job.algo, job.words, seed)
        learner = open_learner(task.target, task.demos, Path(folder, "run"), plan)
        run = bc = learner.run
        if not learner.agent.settings.clone:
            words = [word for word in job.words if word.startswith("subsample")]
            bc = open_learner(
                task.target, task.demos, Path(folder, "bc"), Plan("bc", words, seed)
            ).run
        clone, seen = score(bc.policy(0)), 1
        curve[0] = clone if bc is run else score(run.policy(0), 1)

        def has_reached_the_goal() -> bool:
            return job.scored == "until the goal" and max(curve.values()) >= GOAL

        for total in job.steps:
            with closing(learner.train(Simulator(task.target.env, seed), total)) as progress:
                for _ in progress:
                    if has_reached_the_goal():
                        break
                    if job.scored != "at the ends" and seen < len(run.policies):
                        seen = len(run.policies)
                        # Three poor episodes are enough to pass over a policy short of the goal.
                        if job.scored == "all" or score(run.policy(), 3) > 0.7:
                            curve[int(run.policies[-1].stem)] = score(run.policy())
            if (last := int(run.policies[-1].stem)) not in curve or not (last or bc is run):
                curve[last] = score(run.policy())
    job.path(seed).write_text(json.dumps({"bc": clone, "curve": list(curve.items())}))


def score_at(curve: list[tuple[int, float]], steps: float) -> float:
    return [score for step, score in curve if step <= steps][-1]


def first_at_the_goal(curve: list[tuple[int, float]]) -> float:
    return min((step for step, score in curve if score >= GOAL), default=np.inf)


def table_row(job: Job) -> str:
    results = job.results()
    curves, clones = [r["curve"] for r in results], np.array([r["bc"] for r in results])
    firsts = list(map(first_at_the_goal, curves))
    scores = {steps: [score_at(curve, steps) for curve in curves] for steps in job.steps}
    ends = [f"{np.median(s):.2f} ({min(s):.2f}) at {steps:,}" for steps, s in scores.items()]
    cells = [job.task, " ".join((job.algo, *job.words)), f"{np.median(clones):.2f}"]
    if job.scored == "all":
        first = f"{np.median(firsts):,.0f}".replace("inf", "not reached")
        lows = np.array([min(score for _, score in curve) for curve in curves])
        worst = min((each - clones).min() for each in scores.values())
        cells += [first, "; ".join(ends), f"{worst:+.2f}, {(lows - clones).min():+.2f}"]
    elif job.scored == "until the goal":
        short = [f"{c[-1][1]:.2f}" for c, at in zip(curves, firsts, strict=True) if at == np.inf]
        cells += ["; ".join(f"{at:,}" for at in sorted(firsts) if at < np.inf)]
        cells += ["; ".join(sorted(short))]
    else:
        cells += ends
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=list(ROWS))
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    jobs = [job for row in args.rows for job in ROWS[row]]
    runs = [(job, seed) for job in jobs for seed in range(job.seeds)]
    runs.sort(key=lambda run: run[1] * (run[0].scored == "until the goal"))
    with ProcessPoolExecutor(args.processes, get_context("spawn")) as pool:
        for future in [pool.submit(measure, *each) for each in runs]:
            future.result()
    print("\n".join(map(table_row, jobs)))


if __name__ == "__main__":
    main()
