import ast
import subprocess
import sys

import pytest
from support import ROOT

LAYERS = [
    "robot",
    "vision",
    "control",
    "episodes",
    "bags",
    "demos",
    "rewards",
    "policy",
    "runs",
    "sim",
    "learning",
    "report",
    "ros",
    "nodes",
    "live",
    "cli",
]
# The one exports a backbone, and LeRobot's own Python runs the other.
WITH_TORCH = ("export.py", "lerobot_worker.py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    paths = (ROOT / "otil_ros" / layer).rglob("*.py")
    found = [name for path in paths if path.name not in WITH_TORCH for name in imports(path)]
    libraries = {name[0] for name in found}
    assert "rclpy" not in libraries or layer in ("ros", "nodes", "live")
    assert "torch" not in libraries or layer == "learning"
    assert "pickle" not in libraries
    ours = {name[1] for name in found if name[0] == "otil_ros"}
    assert not ours & set(LAYERS[LAYERS.index(layer) + 1 :])


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from otil_ros import PWIL; PWIL([[0]], 1).wasserstein([[1]])", "rclpy torch mujoco"),
        (
            "import otil_ros.nodes.reward, otil_ros.nodes.recorder, otil_ros.nodes.bridge",
            "torch mujoco",
        ),
        ("import otil_ros.learning.learner, otil_ros.sim.target", "rclpy"),
        ("import otil_ros.cli.main", "numpy"),
    ],
)
def test_each_part_loads_only_what_it_needs(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(absent.split()) & set(loaded)
