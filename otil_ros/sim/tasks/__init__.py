"""The scripted operators of the built-in tasks, by the name that `sim.task` gives."""

from otil_ros.sim.tasks.base import Task
from otil_ros.sim.tasks.dock import Dock
from otil_ros.sim.tasks.doorway import Doorway
from otil_ros.sim.tasks.push import Push
from otil_ros.sim.tasks.so101 import Drawer, Pick, Stack
from otil_ros.sim.tasks.ur5e import Ur5ePick

TASKS: dict[str, type[Task]] = {
    "pick": Pick,
    "stack": Stack,
    "drawer": Drawer,
    "ur5e-pick": Ur5ePick,
    "push": Push,
    "doorway": Doorway,
    "dock": Dock,
}
