"""ROS's own message classes, which rclpy needs even to carry raw bytes."""

from importlib import import_module
from typing import Any

from otil_ros.errors import OtilError


def ros_class(kind: str) -> Any:
    package, folder, name = kind.split("/")
    try:
        return getattr(import_module(f"{package}.{folder}"), name)
    except (ImportError, AttributeError) as error:
        raise OtilError(f"{kind} is not installed: source the workspace that has it") from error
