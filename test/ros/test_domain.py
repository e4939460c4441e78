import os
import subprocess

import pytest

from otil_ros.ros.domain import _LEAKS, export_line, is_isolated, isolate


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """No ROS process starts here, so the settings are only text."""
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"]})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
@pytest.mark.parametrize("leak", ["FASTDDS_ENVIRONMENT_FILE", "ROS_DISCOVERY_SERVER"])
def test_the_export_line_takes_a_terminal_to_the_simulation(distro, leak):
    os.environ |= {"ROS_DISTRO": distro, "ROS_DOMAIN_ID": "77", leak: "something"}
    terminal = dict(os.environ)
    assert (is_isolated(), isolate(), is_isolated()) == (False, 78, True)
    shown = subprocess.check_output(["sh", "-c", f"{export_line()}; env"], env=terminal, text=True)
    after = dict(line.split("=", 1) for line in shown.splitlines())
    assert os.environ.items() <= after.items()
    assert not after.keys() & set(_LEAKS)
    assert ("ROS_LOCALHOST_ONLY" in after) == (distro == "humble")


def test_a_profile_in_the_working_directory_is_a_leak_until_it_is_skipped(tmp_path):
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "5"}
    assert is_isolated()
    (tmp_path / "DEFAULT_FASTDDS_PROFILES.xml").touch()
    assert (is_isolated(), isolate(), is_isolated()) == (False, 77, True)
