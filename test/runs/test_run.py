import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ARM, constant_policy, layout_of, save_run, variant

from otil_ros.episodes.archive import Archive
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.runs.journal import Journal
from otil_ros.runs.run import Run

ROW = {"length": 5, "mean_reward": 0.5, "corrected": 0, "outcome": "timeout", "trial": False}


def episode(name=""):
    return Episode(*np.ones((3, 5, 2)), name=name)


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


@pytest.fixture
def run(tmp_path):
    return Run(save_run(tmp_path / "run", ARM, [1, 1]))


def test_damaged_checkpoints_are_named_left_out_and_never_overwritten(run, caplog):
    for steps in (5, 10, 15, 20):
        run.save_checkpoint(Archive({"steps": steps}, [episode()], {"a": np.ones(3)}), steps)
    _, middle, _, last = run.checkpoints
    cut(middle)
    cut(last)
    assert [archive.about["steps"] for archive in run.archives()] == [5, 15]
    assert str(middle) in caplog.text
    assert str(last) in caplog.text

    remains = last.read_bytes()
    run.save_checkpoint(Archive({"steps": 20}, [episode()]), 20)
    assert [archive.about["steps"] for archive in run.archives()] == [5, 15, 20]
    assert remains in [path.read_bytes() for path in last.parent.iterdir()]


def test_a_damaged_received_episode_costs_only_itself(run, caplog):
    for number in (1, 2):
        Journal(run).add(episode(f"0123abcd-00000{number}"))
    cut(run.folder / "received/0123abcd-000001.safetensors")
    (run.folder / "received/0123abcd-000002 - Copy.safetensors").touch()
    assert [each.name for each in Journal(run).episodes()] == ["0123abcd-000002"]
    assert "000001.safetensors is damaged" in caplog.text


def test_no_earlier_policy_stands_in_for_a_damaged_one(run):
    run.save(constant_policy(layout_of(ARM), [0, 0]), 7)
    cut(run.policies[-1])
    with pytest.raises(OtilError, match=r"000000007\.safetensors.*remove it"):
        run.policy()


def test_stray_files_are_no_policies(run):
    [policy] = run.policies
    for name in ("000000009 (1).safetensors", "9.safetensors", "._000000000.safetensors"):
        policy.with_name(name).touch()
    policy.with_stem("000000005").mkdir()
    assert run.policies == [policy]


@pytest.mark.parametrize(
    "line",
    [
        b"[]",
        b"null",
        b"\xff\0\0",
        b"[" * 100_000,
        b'{"steps": 7}',
        b'{"steps": "7", "length": 2}',
        b'{"steps": 7, "length": 2}',
        json.dumps(ROW | {"steps": 0}).encode(),
        json.dumps(ROW | {"steps": 10, "mean_reward": None}).encode(),
    ],
    ids=range(9),
)
def test_a_bad_row_costs_only_itself(run, line):
    run.log(ROW | {"steps": 5})
    with (run.folder / "episodes.jsonl").open("ab") as file:
        file.write(line)
    run.log(ROW | {"steps": 15})
    assert [row["steps"] for row in run.history] == [5, 15]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "{}",
        '{"format": 1}',
        '{"format": 1, "settings": {}}',
        '{"format": 1, "settings": 3}',
        '{"format": 1, "settings": {"clone": true}, "robot": {}}',
    ],
)
def test_a_run_json_that_lacks_something_is_named(run, text):
    (run.folder / "run.json").write_text(text)
    with pytest.raises(OtilError, match=r"run\.json"):
        run.about["settings"]["clone"]


def test_what_a_file_manager_leaves_does_not_fill_a_folder(tmp_path):
    for name in (".DS_Store", "Thumbs.db"):
        (tmp_path / name).touch()
    assert Run.create(tmp_path, {"seed": 4}).about["seed"] == 4


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_project_uses_its_own_files_wherever_it_goes(tmp_path, relocate):
    old, new = tmp_path / "old", tmp_path / "far/away/new"
    (old / "msg").mkdir(parents=True)
    for path in (old / "arm.xml", tmp_path / "outside.msg"):
        path.touch()
    definitions = [str(old / "msg"), str(tmp_path / "outside.msg")]
    robot = variant(ARM, sim={"model": str(old / "arm.xml")}, definitions=definitions)
    save_run(old / "runs/sim", robot, [1, 1])
    tuned = Run.open(old / "runs/tuned", {"start": str(old / "runs/sim")}, {"robot": robot})
    tuned.save(constant_policy(layout_of(ARM), [0, 0]), 0)
    relocate(old, new)

    run = Run.open(new / "runs/tuned", {"start": str(new / "runs/sim")}, {})
    for _ in range(2):
        assert Path(run.about["robot"]["sim"]["model"]) == new / "arm.xml"
        assert run.about["robot"]["definitions"] == [str(new / "msg"), definitions[1]]
        run.update({})
    other = save_run(new / "runs/other", robot, [1, 1])
    with pytest.raises(OtilError, match="another policy to start from"):
        Run.open(run.folder, {"start": str(other)}, {})


def test_a_run_that_does_not_say_where_it_was_finds_its_model(run, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/arm.xml").touch()
    about = {"format": 1, "robot": variant(ARM, sim={"model": "/gone/project/models/arm.xml"})}
    (run.folder / "run.json").write_text(json.dumps(about))
    assert Path(run.about["robot"]["sim"]["model"]) == tmp_path / "models/arm.xml"
