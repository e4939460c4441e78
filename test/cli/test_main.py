import os
import shutil

import numpy as np
from support import save_run

from otil_ros.cli.main import main
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import target_of


def test_a_tilde_after_an_equals_sign_is_the_home_folder(otil, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    np.savez(home / "a.npz", observations=np.random.default_rng(0).random((1, 9, 2)))
    otil("score", "~/a.npz", "--demos=~/a.npz", "--plot=~/a.png")
    assert (home / "a.png").is_file()
    assert not (tmp_path / "~").exists()


def test_a_name_that_is_not_utf8_is_printed_and_plotted(tmp_path, capsys):
    path = tmp_path / os.fsdecode(b"caf\xe9.npz")
    np.savez(path, observations=np.random.default_rng(0).random((2, 9, 2)))
    for verb in (["score", "--demos", str(path)], ["inspect"]):
        main([*verb, "--plot", str(path.with_suffix(".png")), str(path)])
        assert "caf\\udce9.npz" in capsys.readouterr().out


def test_a_project_with_its_own_model_is_evaluated_after_a_move(tmp_path):
    old, new = (tmp_path / os.fsdecode(name) for name in (b"caf\xe9", b"th\xe9"))
    old.mkdir()
    shutil.copy(PRESETS / "dock.xml", old / "mine.xml")
    text = (PRESETS / "dock.yaml").read_text()
    (old / "robot.yaml").write_text(text.replace("model: dock", "model: mine.xml"))
    save_run(old / "run", load_robot(old / "robot.yaml").model_dump(exclude_none=True), [0.1, 0])
    before = evaluated(old / "run")
    old.rename(new)
    assert evaluated(new / "run") == before


def evaluated(folder):
    run = Run(folder)
    assert run.about["robot"]["sim"]["model"] == str(folder.with_name("mine.xml"))
    [episode] = evaluate(target_of(run.about).env, run.policy(), 1, 0).episodes
    return episode.states.tolist()
