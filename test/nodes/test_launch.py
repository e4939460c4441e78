import os
import re
import shutil
import signal
import subprocess
import time
from importlib import import_module
from importlib.metadata import distribution
from xml.etree import ElementTree

import pytest
from support import ROOT, save_npz, save_run

from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.ros.domain import _LEAKS
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode

NODES = {
    "sim": ["sim"],
    "record": ["recorder"],
    "reward": ["reward"],
    "run": ["bridge", "reward"],
    "train": ["bridge", "reward", "learner"],
}


def parse(name):
    return ElementTree.parse(ROOT / "launch" / f"{name}.launch.xml").getroot()


@pytest.mark.parametrize("name", NODES)
def test_launch_files_use_real_executables_and_parameters(name):
    launch = parse(name)
    executables = {point.name: point for point in distribution("otil_ros").entry_points}
    assert [node.get("exec") for node in launch.iter("node")] == [
        f"{node}_node" for node in NODES[name]
    ]
    for node in launch.iter("node"):
        point = executables[node.get("exec")]
        assert callable(point.load())
        kind = getattr(import_module(point.module), node.get("exec").title().replace("_", ""))
        assert {param.get("name") for param in node} <= {"robot", "use_sim_time", *kind.parameters}
        assert node.get("namespace") == "$(var namespace)"
    declared = {each.get("name") for each in (*launch.findall("arg"), *launch.findall("let"))}
    assert set(re.findall(r"\$\(var (\w+)", ElementTree.tostring(launch, "unicode"))) == declared
    assert all(arg.get("description") for arg in launch.findall("arg"))


@pytest.mark.parametrize("name", NODES)
def test_a_simulation_is_isolated_before_any_node_starts(name):
    launch = parse(name)
    before = list(launch)[: list(launch).index(launch.find("node"))]
    if name == "sim":
        changed = {each.get("name") for each in before if each.tag.endswith("set_env")}
        assert changed >= {"ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", *_LEAKS}
    else:
        [include] = [each for each in before if each.tag == "include"]
        assert include.attrib == {"file": "$(dirname)/sim.launch.xml", "if": "$(var sim)"}


def has_ros2_launch():
    command = ["ros2", "pkg", "prefix", "otil_ros"]
    return shutil.which("ros2") and subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("name", NODES)
def test_ros2_launch_starts_the_nodes_and_ends_them_cleanly(ros, name, tmp_path):
    if not has_ros2_launch():
        pytest.skip("needs `ros2 launch`, and this package built in a sourced workspace")
    robot = load_robot("dock")
    demos = save_npz(tmp_path / "it's a demo.npz", [scripted_episode(SimEnv(Layout(robot)), 0)[0]])
    policy = save_run(tmp_path / "policy", robot.model_dump(), [0, 0])
    given = {"robot": "dock", "demos": demos, "out": tmp_path / "out"}
    given |= {"policy": policy} if name == "run" else {}  # It is too small to fine-tune.
    given |= {"sim": "true", "use_sim_time": "true", "namespace": "left"}
    arguments = [
        f"{arg.get('name')}:={given[arg.get('name')]}"
        for arg in parse(name).findall("arg")
        if arg.get("name") in given
    ]
    log = tmp_path / "launch.log"
    expected = {f"[left.{node}_node]: ready" for node in ("sim", *NODES[name])}
    with log.open("w") as file:
        command = ["ros2", "launch", "otil_ros", f"{name}.launch.xml", *arguments]
        environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
        launch = subprocess.Popen(
            command, stdout=file, stderr=file, env=environment, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 60
        while (
            launch.poll() is None
            and time.monotonic() < deadline
            and not all(text in log.read_text() for text in expected)
        ):
            time.sleep(0.2)
    finally:
        if launch.poll() is None:
            os.killpg(launch.pid, signal.SIGINT)
        launch.wait(30)
    output = log.read_text()
    assert all(text in output for text in expected), output
    assert "simulating dock on localhost, ROS_DOMAIN_ID=77" in output
    assert output.count("finished cleanly") == len(expected), output
