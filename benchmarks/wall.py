"""Times `otil train` to a score of 0.9, whole process; and beside it, Stable-Baselines3's SAC.

The peer has the paper's reward: alpha and beta 5, with its buffer filled from the demo. Its time
leaves out its evaluations, and is capped at 20 times ours. Run this on a quiet machine.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tasks import FIRST_START, RETURNS, demo_file, make_task

from otil_ros import PWIL, PWILReward
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import evaluate

STEPS = {name: 10_000 for name in RETURNS if name.startswith("smooth")} | {"jerky/Walker2d": 30_000}
PEER_TASK, CAP, FILL = "jerky/Walker2d", 20, 50


def ours(name: str) -> float:
    """The seconds until 0.9; or those of the whole run, if it fell short."""
    task = make_task(name, 0)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "otil_ros", "train", "--out", folder, "--num-demos", "1"]
        command += ["--env", task.target.name, "--demos", demo_file(name)]
        command += [f"--env-arg={key}={value}" for key, value in task.target.arguments.items()]
        start = time.time()
        subprocess.run([*command, "--steps", str(STEPS[name])], check=True, capture_output=True)
        seconds, run = time.time() - start, Run(Path(folder))
        scores = {
            path.stat().st_mtime - start: task.score(
                evaluate(task.target.env, run.policy(at), task.episodes, FIRST_START)
            )
            for at, path in enumerate(run.policies)
        }
    first = min((when for when, score in scores.items() if score >= 0.9), default=np.nan)
    print(
        f"{name}: 0.9 first delivered after {first:.0f} s; {STEPS[name]:,} steps in "
        f"{seconds:.0f} s, scoring {scores[max(scores)]:.2f} (BC {scores[min(scores)]:.2f})",
        flush=True,
    )
    return float(np.fmin(first, seconds))


def peer(limit: float) -> None:
    start = time.monotonic()
    from stable_baselines3 import SAC

    task, judged = make_task(PEER_TASK, 0), make_task(PEER_TASK, 0)
    [demo], pwil = task.demos.episodes, PWIL(task.demos.episodes[0].atoms)
    model = SAC("MlpPolicy", PWILReward(task.target.env, pwil), seed=0)
    for _ in range(FILL):  # The paper's 50,000 steps.
        for step in zip(demo.states, demo.next_states, demo.actions, strict=True):
            model.replay_buffer.add(*step, np.array(pwil.alpha), np.array(False), [{}])

    class Greedy:
        def act(self, state: np.ndarray) -> np.ndarray:
            return model.predict(state, deterministic=True)[0]

    spent, best = time.monotonic() - start, -np.inf
    while spent < limit and best < 0.9:
        start = time.monotonic()
        model.learn(5000, reset_num_timesteps=False)
        spent += time.monotonic() - start
        best = max(
            best, task.score(evaluate(judged.target.env, Greedy(), task.episodes, FIRST_START))
        )
    print(
        f"Stable-Baselines3: at best {best:.2f} in {spent:.0f} s and {model.num_timesteps:,} steps"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    seconds = {name: ours(name) for name in STEPS}
    if not args.no_peer:
        peer(CAP * seconds[PEER_TASK])


if __name__ == "__main__":
    main()
