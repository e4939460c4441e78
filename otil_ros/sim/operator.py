"""A scripted operator, imperfect as a person is."""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Sampler, Transition
from otil_ros.robot.spec import Robot
from otil_ros.sim.env import SimEnv
from otil_ros.sim.sensors import make_sensor
from otil_ros.sim.tasks import TASKS
from otil_ros.sim.tasks.base import Task

TREMOR, TREMOR_SECONDS = 0.15, 0.4
PAUSES_PER_SECOND = 0.15


class Operator:
    """One attempt at a task: a late start, a pace of its own, an unsteady hand, and pauses."""

    def __init__(self, task: Task, period: float, rng: np.random.Generator) -> None:
        self.done = False
        self._task, self._period, self._rng = task, period, rng
        task.rng = rng
        self._pace = rng.uniform(0.75, 1.1)
        self._pause = rng.uniform(0.1, 0.5)
        self._tremor = np.zeros(task.hand)

    def act(self, readings: Floats) -> Floats:
        """The command that it asks for. Once done, it keeps its hand still."""
        rng, period = self._rng, self._period
        kept = math.exp(-period / TREMOR_SECONDS)
        fresh = TREMOR * rng.standard_normal(len(self._tremor))
        self._tremor = kept * self._tremor + math.sqrt(1 - kept**2) * fresh
        self._pause -= period
        if rng.random() < PAUSES_PER_SECOND * period:
            self._pause = rng.uniform(0.2, 0.5)
        intent = None if self.done else self._task.intent(readings)
        self.done = intent is None
        motion = np.zeros_like(self._tremor)
        if intent is not None and self._pause <= 0:
            motion = self._pace * intent + self._tremor * min(2 * np.abs(intent).max(), 1)
        return self._task.command(motion, readings, period)


def task_of(robot: Robot) -> type[Task]:
    if not robot.sim or robot.sim.task not in TASKS:
        raise OtilError(f"a scripted demo needs a built-in task: one of {', '.join(TASKS)}")
    return TASKS[robot.sim.task]


def operators_view(robot: Robot, whole: bool = False) -> Robot:
    """The robot with the state that its task's operator reads, which is that of the task's preset.

    So a robot file may have another state, such as a camera in place of the object's pose. With
    `whole`, the file's own state follows: a simulator of that robot serves them both.
    """
    task_of(robot)
    assert robot.sim
    preset = load_robot(PRESETS / f"{robot.sim.task}.yaml")
    assert preset.sim
    own = [spec for spec in robot.state if whole and spec not in preset.state]
    cameras = robot.sim.cameras if whole else {}
    sim = {"bodies": preset.sim.bodies | robot.sim.bodies, "cameras": cameras}
    return robot.model_copy(
        update={"state": preset.state + own, "sim": robot.sim.model_copy(update=sim)}
    )


class Attempt:
    """An operator at a simulated robot, from its reset on."""

    def __init__(self, env: SimEnv, seed: int) -> None:
        robot = env.layout.robot
        task, view = task_of(robot), Layout(operators_view(robot))
        channels = {channel.signal.spec.key: channel for channel in view.state}
        self._sensors = {key: make_sensor(env.model, view, each) for key, each in channels.items()}
        self._world, self._sampler = env.world, Sampler(view)
        self.operator = Operator(task(), 1 / robot.rate, np.random.default_rng(seed))

    def act(self) -> Floats:
        world = self._world
        for key, read in self._sensors.items():
            self._sampler.hear(key, read(world.data, world.variation), world.time)
        return self.operator.act(self._sampler.readings)


def scripted_episode(env: SimEnv, seed: int) -> tuple[Episode, bool]:
    """One attempt at a built-in task, with no ROS, and whether it succeeded."""
    if not env.success:
        raise OtilError("a scripted demo needs `success` in the robot file")
    state, _ = env.reset(seed=seed)
    attempt, failed = Attempt(env, seed), False
    steps: list[Transition] = []
    while len(steps) < env.layout.robot.steps and not failed:
        next_state, _, failed, _, info = env.step(attempt.act())
        steps.append(Transition(state, info["command"], next_state))
        state = next_state
    return Episode.of(steps), info["is_success"]
