"""What comes before training and needs no torch: reading the demos, and fitting the simulator."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from otil_ros.demos.load import Demos, load_demos
from otil_ros.learning.plan import Plan
from otil_ros.robot.spec import Robot
from otil_ros.runs.journal import Journal
from otil_ros.runs.run import Run
from otil_ros.sim.target import RobotTarget, Target
from otil_ros.vision.binding import with_encoder


def load_training_demos(
    paths: Sequence[str | Path], robot: Robot | None, count: int | None, folder: Path, plan: Plan
) -> Demos:
    """A run that is resumed or fine-tuned sees the demos through its own encoder."""
    earlier = [run for run in _earlier(folder, plan) if run.policies]
    encoder = earlier[0].policy(0).encoder if earlier else None
    if robot:
        demos = load_demos(paths, with_encoder(robot, encoder), count)
    else:
        demos = load_demos(paths, None, count, screen=encoder)
    demos.require_trainable()
    return demos


def fitted(
    target: Target, demos: Demos, folder: Path, plan: Plan, tell: Callable[[str], None]
) -> Target:
    """The target with its simulator fitted to the demos, and to what the robot has done since."""
    if not (isinstance(target, RobotTarget) and target.layout.robot.sim and demos.widths[1]):
        return target
    from otil_ros.sim.fit import describe, fit_simulator

    driven = [episode for run in _earlier(folder, plan) for episode in Journal(run).episodes()]
    widths = demos.widths
    driven = [e for e in driven if (e.states.shape[1], e.actions.shape[1]) == widths]
    fit = fit_simulator(target.layout, [*demos.episodes, *driven])
    for line in describe(fit):
        tell(line)
    target = replace(target, fit=fit)
    if target.encoder:  # This places the cameras, once, before the simulator's process starts.
        for line in target.env.get_wrapper_attr("world").cameras.notes:
            tell(line)
    return target


def _earlier(folder: Path, plan: Plan) -> list[Run]:
    return [Run(each) for each in (folder, plan.start) if each and (each / "run.json").exists()]
