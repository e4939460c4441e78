import json
import subprocess
import sys

import numpy as np
import pytest
from support import (
    ARM,
    BASE,
    TWIST,
    arm_messages,
    save_npz,
    save_robot,
    variant,
    write_bag,
)

from otil_ros import SimEnv, load_policy
from otil_ros.cli.main import main
from otil_ros.robot.file import load_robot
from otil_ros.sim.operator import scripted_episode

TURTLE = variant(
    BASE,
    {"topic": "/turtle1/pose", "type": "turtlesim/msg/Pose", "fields": ["x", "y", "theta"]},
    {"topic": "/turtle1/cmd_vel", "type": TWIST, "low": -2, "high": 2, "timeout": 1},
)


def shell(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "otil_ros", *map(str, arguments)], capture_output=True, text=True
    )


@pytest.mark.parametrize(("bag", "robot"), [("neato-drive-v4", BASE), ("turtlesim-jazzy", TURTLE)])
def test_a_public_bag_is_its_own_best_imitation(otil, data, tmp_path, bag, robot):
    path = data / "bags" / bag
    [score] = otil("score", path, "--demos", path, "--robot", save_robot(tmp_path, robot))[
        "episodes"
    ]
    assert (score["return"], score["greedy_cost"], score["wasserstein"]) == (1500, 0, 0)


def test_score_gives_the_known_values(otil, data):
    path = data / "demos" / "smooth" / "Hopper-v5.npz"
    score = otil("score", path, "--demos", path, "--num-demos", 1, "--set", "beta=5")["episodes"][
        10
    ]
    assert [score["return"], score["greedy_cost"], score["wasserstein"]] == pytest.approx(
        [3413.691, 0.392764, 0.262141], rel=1e-5
    )


def test_a_described_robot_is_trained_and_evaluated_beside_its_clone(otil, tmp_path):
    env = SimEnv("dock")
    demos = save_npz(tmp_path / "demos.npz", [scripted_episode(env, s)[0] for s in range(5)])
    run = tmp_path / "run"
    trained = otil("train", "--robot", "dock", "--demos", demos, "--out", run, "--steps", 250)
    assert trained["steps"] == 250
    assert trained["verdict"].endswith("trials ended as the demos do")
    figures = otil("eval", run, "--episodes", 4, "--seed", 3)
    assert len(figures["returns"]) == len(figures["behaviour_cloning"]["returns"]) == 4
    again = otil("eval", run, "--episodes", 2, "--seed", 4, "--save", "saved.npz")
    assert again["returns"] == figures["returns"][1:3]
    scores = otil("score", "saved.npz", "--demos", "saved.npz", "--robot", "dock")["episodes"]
    assert [score["wasserstein"] for score in scores] == [0, 0]
    with pytest.raises(SystemExit, match="the name of a new"):
        otil("eval", run, "--save", "saved.npz")

    policy, ends = load_policy(run), []
    for seed in range(3, 7):
        observation, _ = env.reset(seed=seed)
        policy.reset()
        for _ in range(100):
            observation, _, failed, _, info = env.step(policy.act(observation))
            if failed:
                break
        ends.append(info["is_success"])
    assert figures["success_rate"] == np.mean(ends) > 0

    elsewhere = load_robot("dock").model_dump(mode="json", exclude_none=True)
    elsewhere["success"] = {"once": {"base.z": [1, 2]}}
    assert otil("eval", run, "--robot", save_robot(tmp_path, elsewhere))["success_rate"] == 0


def test_cloning_needs_no_simulator(otil, tmp_path):
    robot, bag = save_robot(tmp_path, ARM), write_bag(tmp_path, arm_messages(1))
    otil("train", "--robot", robot, "--demos", bag, "--algo", "bc", "--out", "run")
    policy, state = load_policy("run"), np.zeros(2)
    for _ in range(400):  # Long after the demo has ended, it must not have drifted.
        state = policy.act(state)[::-1]
    assert state == pytest.approx([0.8, -0.6], abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score {npz} --demos {folder}/nothing", "nothing does not exist"),
        ("score {bag} --demos {bag}", "give --robot"),
        ("score {bag} --demos {bag} --robot dock", "no topic odom; it has /commands"),
        ("score {npz} --demos {npz} --num-demos 2", "there are 1"),
        ("score {npz} --demos {npz} --set beta=nan", "beta: .*finite"),
        (
            "train --env Hopper-v5 --demos {npz} --out {folder}/run",
            "width 3 .* Hopper-v5 has 11 and 3",
        ),
        ("train --env Nothing-v0 --demos {npz} --out {folder}/run", "Nothing"),
        ("train --env Pendulum-v1 --demos {npz} --out {folder}", "never overwritten"),
        ("train --env Pendulum-v1 --demos {npz} --out {npz}", "File exists"),
        ("train --env Pendulum-v1 --demos {npz} --out {folder}/run --device toaster", "toaster"),
        ("train --robot {robot} --demos {bag} --out {folder}/run", "no `sim` section"),
        ("eval {folder}", "no run.json"),
    ],
)
def test_a_failure_is_one_message(tmp_path, arguments, cause):
    places = {"folder": tmp_path, "npz": tmp_path / "demo.npz", "robot": save_robot(tmp_path, ARM)}
    places["bag"] = write_bag(tmp_path, arm_messages(1))
    np.savez(places["npz"], observations=np.ones((1, 5, 3)), actions=np.ones((1, 4, 1)))
    with pytest.raises(SystemExit, match=f"^error: .*{cause}.*$"):
        main([word.format(**places) for word in arguments.split()])
    assert not (tmp_path / "run").exists()


def test_the_demo_runs_the_whole_workflow(tmp_path):
    done = shell("demo", "--out", tmp_path, "--num-demos", 5, "--steps", 1000, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert "on localhost, ROS_DOMAIN_ID=" in done.stderr
    assert result["success_rate"] >= 0.4  # Live demos differ from run to run.
    assert max(episode["steps"] for episode in result["live_episodes"]) == 200
    assert len(list(tmp_path.glob("demos/episode_*/*.mcap"))) == 5
    assert (tmp_path / "result.png").read_bytes().startswith(b"\x89PNG")
