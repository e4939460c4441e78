"""The built-in tasks: what counts as success, and how a scripted operator goes about it."""

from otil_ros.sim.tasks.base import Task
from otil_ros.sim.tasks.dock import Dock
from otil_ros.sim.tasks.push import Push

TASKS: dict[str, type[Task]] = {"dock": Dock, "push": Push}
