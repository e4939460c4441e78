"""What released versions stored opens whole, from a folder that has since been moved."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from otil_ros.errors import OtilError
from otil_ros.policy.player import Player
from otil_ros.runs.run import Run

GIVEN = ["--robot", "robot.yaml", "--demos", "demos"]


@pytest.fixture
def project(data, otil, tmp_path, monkeypatch):
    """A copy, in a folder whose name is Latin-1."""
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    shutil.copytree(data / "released/ec9da93", folder, copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*/")):
        path.chmod(0o755)
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(("name", "steps"), [("run", 1200), ("tuned", 800)])
def test_a_run_gives_its_commands_and_all_its_experience(project, name, steps):
    run, known = Run(project / name), json.loads(Path("commands.json").read_text())
    player = Player(run.policy())
    commands = [player.act(np.array(state)) for state in known["states"]]
    np.testing.assert_allclose(commands, known[name], atol=1e-9)
    assert player.policy.robot["name"] == "push"
    assert all(run.policy(at).signature for at in range(len(run.policies)))
    assert sum(len(e) for archive in run.archives() for e in archive.episodes) == steps
    assert sum(row["length"] for row in run.history) == steps


def test_the_bags_are_scored_and_the_runs_evaluated(project, otil):
    scores = otil("score", project / "demos", *GIVEN)["episodes"]
    assert [score["wasserstein"] for score in scores] == [0, 0, 0]
    figures = otil("eval", project / "tuned", "--episodes", 1)
    assert {figures["success_rate"], figures["start"]["success_rate"]} <= {0, 1}


@pytest.mark.parametrize("fill", [b"\0", b"\xff"])
def test_any_lost_block_of_a_policy_is_noticed(project, fill):
    run = Run(project / "run")
    path = run.policies[-1]
    whole = path.read_bytes()
    for start in range(0, len(whole), 4096):
        path.write_bytes((whole[:start] + fill * 4096 + whole[start + 4096 :])[: len(whole)])
        with pytest.raises(OtilError, match=path.name):
            run.policy()


def test_both_runs_train_on_and_one_from_a_cut_off_checkpoint(project, otil, caplog):
    last = Run(project / "tuned").checkpoints[-1]
    last.write_bytes(last.read_bytes()[:1000])
    stored = {path: path.read_bytes() for path in project.rglob("*.safetensors")}
    start = ["--policy", project / "run"]
    for name, steps, options in (("tuned", 600, start), ("run", 1260, [])):
        result = otil("train", *GIVEN, "--out", project / name, "--steps", steps, *options)
        assert result["steps"] >= steps
        run = Run(project / name)
        assert sum(len(e) for each in run.archives() for e in each.episodes) == result["steps"]
        assert sum(row["length"] for row in run.history) == result["steps"]
    assert f"{last.name} is damaged" in caplog.text
    assert all(path.read_bytes() == before for path, before in stored.items())
