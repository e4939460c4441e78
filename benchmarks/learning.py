"""Trains the named rows on several seeds, one run at a time, and prints their table.

Each result is kept under `runs/benchmarks/`, so a second call only prints. The task's own score is
measured afterwards, on the policy that the run delivered; the run never sees it.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tasks import DISTURBANCES, FIRST_START, make_task

from otil_ros.cli.train import train
from otil_ros.learning.plan import Plan
from otil_ros.sim.rollout import evaluate

RESULTS = Path("runs/benchmarks")
WALKING = ("locomotion",)
BUDGET = 60_000  # Steps for each method and ablation: 300 episodes of the pick.


class Job(NamedTuple):
    task: str
    algo: str = "pwil"
    steps: int | None = None
    words: tuple[str, ...] = ()
    seconds: float = np.inf

    def path(self, seed: int) -> Path:
        parts = (self.task.replace("/", "-"), self.algo, *self.words, self.steps, seed)
        return RESULTS / ("_".join(map(str, parts)) + ".json")


_ABLATIONS = ("order=false", "period=1", "clone=false", "state_only=true", "standardise=false")
_ABLATIONS += ("fill_buffer=false", "capacity=false", "model_share=0", "kernel=false")
ROWS = {
    **{task: [Job(task)] for task in ("so101", "push", "dock", "stack", "drawer", "pick")},
    "three-demos": [Job("so101:3")],
    "pusht": [Job("pusht", seconds=600)],
    "methods": [Job("so101:3", algo, BUDGET) for algo in ("pwil", "sqil", "gail")],
    "ablations": [Job("so101:3", "pwil", BUDGET, (word,)) for word in _ABLATIONS],
    "smooth": [
        Job(f"smooth/{name}", "pwil", 10_000, WALKING)
        for name in ("Hopper", "Walker2d", "HalfCheetah", "Ant")
    ],
    "jerky": [
        Job("jerky/Walker2d", "pwil", 30_000, WALKING),
        Job("jerky/HalfCheetah", "pwil", 50_000, WALKING),
    ],
    "sqil": [Job("smooth/Hopper", "sqil", 100_000, WALKING)],
    "humanoid": [Job("smooth/Humanoid:4", algo, 10**6, WALKING, 1800) for algo in ("pwil", "sqil")],
}


def measure(job: Job, seed: int) -> dict[str, Any]:
    task = make_task(job.task, seed)
    env = task.target.env  # As the robot file has it, whatever training fits.
    with tempfile.TemporaryDirectory() as folder:
        began, plan = time.monotonic(), Plan(job.algo, job.words, seed)
        learner = train(task.target, task.demos, Path(folder, "run"), plan, job.steps, job.seconds)
        seconds, policy, clone = (
            time.monotonic() - began,
            learner.run.policy(),
            learner.run.policy(0),
        )
        if not learner.agent.settings.clone:
            plan = Plan("bc", job.words, seed)
            clone = train(task.target, task.demos, Path(folder, "bc"), plan).run.policy()
    ours, theirs = (evaluate(env, each, task.episodes, FIRST_START) for each in (policy, clone))
    result = {"score": task.score(ours), "clone": task.score(theirs), "seconds": seconds}
    if ours.successes:
        verdicts = map(learner.agent.objective.ended_as_demos, ours.episodes + theirs.episodes)
        result["agreement"] = np.equal(list(verdicts), ours.successes + theirs.successes).mean()
    for name, disturbed in DISTURBANCES.items() if job.task == "so101" else ():
        for key, each in ((name, policy), (f"{name}, clone", clone)):
            result[key] = evaluate(disturbed(env), each, task.episodes, FIRST_START).success_rate
    return result | {"steps": learner.taken}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=list(ROWS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--seconds", type=float, default=np.inf, help="the most for a run")
    args = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    for job in (job for row in args.rows for job in ROWS[row]):
        job = job._replace(seconds=min(job.seconds, args.seconds))
        for seed in args.seeds:
            if not job.path(seed).exists():
                job.path(seed).write_text(json.dumps(measure(job, seed)))
        results = [json.loads(job.path(seed).read_text()) for seed in args.seeds]
        cells = [f"{key}: {' '.join(f'{r[key]:.3g}' for r in results)}" for key in results[0]]
        print(" | ".join([" ".join((job.task, job.algo, *job.words)), *cells]), flush=True)


if __name__ == "__main__":
    main()
