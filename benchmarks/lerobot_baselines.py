"""LeRobot's ACT and Diffusion Policy beside our learner: the same demos, guard, starts and state.

OTIL_LEROBOT_PYTHON names a Python that has `lerobot[dataset,diffusion]`. Ours trains first, with
its defaults, and each of LeRobot's then gets ten times as long. Prints JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from tasks import FIRST_START, PICK_SUCCESS

from otil_ros.demos.lerobot.features import Features
from otil_ros.demos.lerobot.write import write_lerobot
from otil_ros.demos.load import load_demos
from otil_ros.demos.rest import pad
from otil_ros.policy.lerobot_player import PYTHON, LeRobotPlayer
from otil_ros.policy.player import Player
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.lerobot_spec import LeRobotSpec
from otil_ros.robot.success_spec import SuccessSpec
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import Acts, Env, evaluate
from otil_ros.sim.target import RobotTarget

TASK = Path(os.environ.get("OTIL_TEST_DATA", ".")) / "tasks/so101-pick"
KINDS = ["act", "diffusion"]
PICKED = SuccessSpec.model_validate(PICK_SUCCESS)


def failures(env: Env, player: Acts, starts: range) -> dict[str, Any]:
    """The starts from which the robot file's `success` does not hold at the end."""
    successes = evaluate(env, player, len(starts), starts[0]).successes
    failed = [start for start, success in zip(starts, successes, strict=True) if not success]
    return {"success_rate": 1 - len(failed) / len(starts), "failed": failed}


def train_ours(args: argparse.Namespace, folder: Path) -> Any:
    record = folder.with_suffix(".json")
    if not record.exists():
        command = [sys.executable, "-m", "otil_ros", "train", "--robot", args.robot]
        command += ["--demos", args.demos, "--out", folder, "--seed", str(args.seed)]
        began = time.monotonic()
        subprocess.run(command, check=True, stdout=sys.stderr)
        record.write_text(json.dumps({"wall_seconds": time.monotonic() - began}))
    return json.loads(record.read_text())


def train_theirs(
    args: argparse.Namespace, kind: str, dataset: Path, folder: Path, seconds: float
) -> Any:
    if not (folder / "figures.json").exists():
        command = [os.environ.get(PYTHON, sys.executable), "-I"]
        command += [Path(__file__).with_name("lerobot_fit.py"), kind, dataset, folder]
        command += [f"--{key}={getattr(args, key)}" for key in ("clock", "threads", "seed")]
        subprocess.run([*command, f"--seconds={seconds}"], check=True, stdout=sys.stderr)
    return json.loads((folder / "figures.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder; what it has trained already is reused")
    parser.add_argument(
        "--robot", type=Path, default=TASK / "robot.yaml", help="a pick, or with `success`"
    )
    parser.add_argument("--demos", type=Path, default=TASK / "demos")
    parser.add_argument("--only", nargs="+", choices=["ours", *KINDS], default=["ours", *KINDS])
    parser.add_argument("--seconds", type=float, help="for each of LeRobot's (default: 10 x ours)")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--starts", type=int, default=100)
    parser.add_argument("--first-start", type=int, default=FIRST_START)
    args = parser.parse_args()
    if not (args.seconds or "ours" in args.only):
        parser.error("with no run of ours to go by, give --seconds")

    dataset, robot = args.out / "dataset", load_robot(args.robot)
    keys = {"lerobot": LeRobotSpec(dataset=str(dataset)), "success": robot.success or PICKED}
    layout = Layout(robot.model_copy(update=keys))
    env, starts = RobotTarget(layout).env, range(args.first_start, args.first_start + args.starts)
    if not dataset.exists():  # They see the rest after each demo too, as our learner does.
        demos = load_demos([args.demos], robot)
        features = Features(robot.name, robot.rate, demos.widths, layout)
        write_lerobot(dataset, [pad(demo, layout) for demo in demos.episodes], features, "pick")

    results = {}
    if "ours" in args.only:
        folder = args.out / f"ours-{args.seed}"
        results["ours"] = train_ours(args, folder)
        results["ours"] |= failures(env, Player(Run(folder).policy()), starts)
        results["clone"] = failures(env, Player(Run(folder).policy(0)), starts)
    for kind in (kind for kind in KINDS if kind in args.only):
        folder = args.out / f"{kind}-{args.seed}"
        seconds = args.seconds or 10 * results["ours"]["wall_seconds"]
        results[kind] = train_theirs(args, kind, dataset, folder, seconds)
        player = LeRobotPlayer(folder, layout)
        results[kind] |= failures(env, player, starts)
        player.close()
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
