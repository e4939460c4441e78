"""The scripted operators of the built-in tasks, by the name that `sim.task` gives."""

from otil_ros.sim.tasks.base import Task
from otil_ros.sim.tasks.dock import Dock
from otil_ros.sim.tasks.push import Push
from otil_ros.sim.tasks.so101 import Drawer, Pick, Stack

TASKS: dict[str, type[Task]] = {
    "pick": Pick,
    "stack": Stack,
    "drawer": Drawer,
    "push": Push,
    "dock": Dock,
}
