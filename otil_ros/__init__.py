"""Imitation learning for ROS 2 robots, with a reward made from demonstrations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from otil_ros.live.env import LiveEnv
    from otil_ros.rewards.pwil import PWIL
    from otil_ros.rewards.wrapper import PWILReward
    from otil_ros.runs.loading import load_policy
    from otil_ros.sim.env import SimEnv

__all__ = ["PWIL", "LiveEnv", "PWILReward", "SimEnv", "load_policy"]

_HOMES = {
    "LiveEnv": "otil_ros.live.env",
    "PWIL": "otil_ros.rewards.pwil",
    "PWILReward": "otil_ros.rewards.wrapper",
    "load_policy": "otil_ros.runs.loading",
    "SimEnv": "otil_ros.sim.env",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the bridge and `otil --help` never load numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
