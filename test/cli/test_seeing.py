"""`otil init`, `otil inspect`, `otil score --plot` and a run's report."""

import io
import re
import sys
from base64 import b64decode
from pathlib import Path

import av
import numpy as np
import pytest
import yaml
from support import (
    ARM,
    arm_messages,
    array,
    joint_state,
    layout_of,
    ramp,
    save_npz,
    save_robot,
    write_bag,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from otil_ros.control.guard import Guard
from otil_ros.demos.load import load_demos
from otil_ros.errors import OtilError
from otil_ros.rewards import distance
from otil_ros.rewards.objective import Objective
from otil_ros.runs.run import Run
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode


@pytest.mark.parametrize(
    ("bag", "states", "actions", "seconds"),
    [
        ("neato-drive-v4", 30, 2, 24.5),
        ("turtlesim-jazzy", 4, 2, 15.5),
        ("rover-arm-mcap", 10, 0, 87.4),
        ("odom-renamed-file", 6, 0, 35.6),
    ],
)
def test_a_draft_works_as_it_is(otil, data, bag, states, actions, seconds):
    path = data / "bags" / bag
    Path("robot.yaml").write_text(otil("init", path)["robot_file"])
    found = otil("inspect", path, "--robot", "robot.yaml", "--no-plot")
    assert (len(found["state_names"]), len(found["action_names"])) == (states, actions)
    assert [episode["seconds"] for episode in found["episodes"]] == [
        pytest.approx(seconds, abs=0.6)
    ]
    [score] = otil("score", path, "--demos", path, "--robot", "robot.yaml")["episodes"]
    assert score["wasserstein"] == 0
    if actions:
        otil("train", "--robot", "robot.yaml", "--demos", path, "--algo", "bc", "--out", "run")


def test_a_bag_with_no_state_is_listed_and_not_drafted(otil, data):
    [bag] = otil("inspect", data / "bags" / "rosbag2-split-db3")["bags"]
    assert bag["messages"] == 6074
    with pytest.raises(SystemExit, match=r"no state topic, .* /effort_controller/commands"):
        otil("init", data / "bags" / "iiwa-cmd-only")


def test_a_draft_finds_an_arrays_joints_keeps_odd_names_and_cannot_move_a_robot(otil, tmp_path):
    names = ["yes", "a: b # c\nd"]
    messages = []
    for tick in range(101):
        first, second = ramp(tick / 100)
        messages.append(
            (tick / 100, "/arm/joint_states", joint_state(**{names[0]: first, names[1]: second}))
        )
        messages.append((tick / 100, "/arm/controller/commands", array(second, first)))
    draft = yaml.safe_load(otil("init", write_bag(tmp_path, messages))["robot_file"])
    assert (draft["state"][0]["joints"], draft["action"][0]["joints"]) == (names, names[::-1])
    assert (draft["rate"], draft["horizon"]) == (20, 1)
    with pytest.raises(OtilError, match="`low` and `high`"):
        Guard(layout_of(draft))


def test_inspect_names_the_odd_demo_out_and_what_is_constant(otil, tmp_path):
    for reach in (1, 0.95, 0.3, 1.05):
        write_bag(tmp_path / "$demos_$", arm_messages(1, lambda t, r=reach: (r * ramp(t)[0], 0)))
    found = otil("inspect", "$demos_$", "--robot", save_robot(tmp_path, ARM))
    first = found["episodes"][0]
    assert found["odd_one_out"].endswith("episode_0003")
    assert first["constant"] == ["joint_states:elbow.position", "commands:elbow.position"]
    assert (first["rates"]["commands"], first["gaps"]["commands"]) == pytest.approx(
        (100, 0.01), 0.02
    )
    assert Path(found["plot"]).read_bytes().startswith(b"\x89PNG")
    otil("inspect", "$demos_$", "--robot", "arm.yaml", "--plot", "all.svg")
    for text in ("0: episode_0001", "episode_0003 (the odd one out)", "rad or m", "commanded"):
        assert text in Path("all.svg").read_text()
    otil("score", "$demos_$", "--demos", "$demos_$", "--robot", "arm.yaml", "--plot", "why.svg")
    assert "$" not in Path("why.svg").read_text()
    assert "episode_0003" in Path("why.svg").read_text()


@pytest.mark.parametrize("match", ["nearest", "pooled"])
def test_each_step_is_matched_to_its_place_in_its_demo(tmp_path, match):
    for sign in (-1, 1):
        write_bag(tmp_path, arm_messages(2, lambda t, s=sign: (s * (0.1 + t / 4), 0)))
    demos = load_demos([tmp_path], layout_of(ARM).robot)
    found = Objective(demos, overrides={"match": match, "capacity": False}).matches(
        demos.episodes[1]
    )
    assert (set(found.demos), found.steps.tolist(), found.gaps.max()) == ({1}, list(range(40)), 0)


def test_the_exact_distance_is_absent_past_its_limit(otil, monkeypatch):
    np.savez("a.npz", observations=np.random.default_rng(0).random((3, 60, 4)))

    def distances():
        return [
            row["wasserstein"] for row in otil("score", "a.npz", "--demos", "a.npz")["episodes"]
        ]

    assert min(distances()) > 0
    monkeypatch.setattr(distance, "MAX_PAIRS", 100)
    assert distances() == [None] * 3


def test_a_run_leaves_logs_and_a_report_that_stands_alone(otil, tmp_path):
    env = SimEnv("push")
    demos = save_npz(tmp_path / "<b>$demos.npz", [scripted_episode(env, n)[0] for n in range(3)])
    for steps in (240, 400):
        arguments = "--robot", "push", "--demos", demos, "--out", "run", "--steps", steps
        trained = otil("train", *arguments)
    logs = EventAccumulator("run/tensorboard").Reload()
    logged = sorted(
        (e.step, e.value) for g in ("trial", "exploring") for e in logs.Scalars(f"{g}/distance")
    )
    assert logged == [
        (row["steps"], pytest.approx(row["distance"])) for row in Run(Path("run")).history
    ]
    page = Path("run/report.html").read_text()
    assert "&lt;b&gt;$demos.npz" in page
    assert "demo to demos" in page
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    assert re.findall(r"(\d+ of \d+ trials [\w ]+)</div>", page)[0] == trained["verdict"]
    assert page.index("The policy<") < page.index("The clone<") < page.index("<h2>")
    assert "trials, trend" in page


def test_a_report_has_videos_in_which_the_task_is_done(otil, tmp_path, monkeypatch):
    monkeypatch.delenv("OTIL_VIDEOS", raising=False)
    env = SimEnv("push")
    demos = save_npz(tmp_path / "demos.npz", [scripted_episode(env, n)[0] for n in range(3)])
    otil("train", "--robot", "push", "--demos", demos, "--out", "run", "--algo", "bc")
    page = Path("run/report.html").read_text()
    clips = re.findall(r"data:video/webm;base64,([^\"]+)", page)
    assert len(clips) == 2 + ("The worst failure" in page), re.findall("no video.*", page)
    with av.open(io.BytesIO(b64decode(clips[1]))) as video:
        frames = list(video.decode())
    assert frames[-1].time == pytest.approx(env.layout.robot.horizon, abs=0.1)
    first, last = (frames[at].to_ndarray(format="rgb24").astype(int) for at in (0, -1))
    assert (np.abs(last - first).max(axis=2) > 50).mean() > 0.005


@pytest.mark.parametrize(
    ("script", "said"),
    [("kill -SEGV $$", "ended with the code -11"), ("echo '<run> apt' >&2; exit 1", "&lt;run&gt;")],
)
def test_a_run_outlives_its_renderer(otil, tmp_path, monkeypatch, script, said):
    monkeypatch.delenv("OTIL_VIDEOS", raising=False)
    (tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "python").chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    demos = save_npz(tmp_path / "demos.npz", [scripted_episode(SimEnv("push"), 0)[0]])
    otil("train", "--robot", "push", "--demos", demos, "--out", "run", "--algo", "bc")
    assert re.search(f"There is no video: .*{said}", Path("run/report.html").read_text())
