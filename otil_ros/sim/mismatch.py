"""Measures how far a model is from the demos, and refuses one that is another robot."""

from collections.abc import Callable
from dataclasses import replace

import mujoco
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.sim.parts import SLIDE, carriers
from otil_ros.sim.replay import Replay
from otil_ros.sim.variation import Dynamics
from otil_ros.sim.world import World

SAMPLES = 40  # States in which the model is posed.
RANGE = {"hinge": 0.15, "slide": 0.015}  # How far past its range a joint may be, in rad or m.
NOTICED, MISPLACED = 0.003, 0.05  # m of a frame's error; a radian counts as `TURN` metres.
TURN = 0.1
SUNK = 0.03  # m, into what stands still.
UNLIKE = (
    0.6  # A replay's error, as a share of the motion. A gripper has ways of its own, and more room.
)
FINEST = 1e-4  # No sensor is trusted below this, in rad or m.


def _refuse(cause: str) -> OtilError:
    return OtilError(
        f"the model cannot replay the demos: {cause}. Correct `sim.model`, "
        "or set `sim.fit: false` to train in it as it is"
    )


def require_poses(world: World, readings: Floats) -> None:
    """The model must be able to stand as the robot did."""
    poser, model, data = world.poser, world.model, world.data
    names = {at: world.layout.coordinates[place].joint for at, place in poser.joints.items()}
    samples = readings[np.linspace(0, len(readings) - 1, SAMPLES).astype(int)]
    ours = np.isin(model.body_rootid, model.body_rootid[world.actuators.bodies])
    frames = [seen for seen in poser.frames if carriers(model, seen.frame.body) & names.keys()]
    start = data.qpos.copy()

    def measure(what: Callable[[Floats], Floats], reverse: int | None = None) -> Floats:
        found, signs = [], np.ones(samples.shape[1])
        if reverse is not None:
            signs[poser.joints[reverse]] = -1
        for sample in samples:
            data.qpos[:] = start
            poser.pose(data, sample * signs)
            found.append(what(sample))
        return np.asarray(np.percentile(found, 75, axis=0))

    def offsets(sample: Floats) -> Floats:
        errors = [seen.error(data, sample)[0] * np.repeat([1, TURN], 3) for seen in frames]
        return np.asarray(np.linalg.norm(errors, axis=1))

    def depth(sample: Floats) -> Floats:
        mujoco.mj_collision(model, data)
        bodies = model.geom_bodyid[data.contact.geom]
        stands = (model.body_weldid[bodies] == 0) & (model.body_mocapid[bodies] < 0)
        hits = stands.any(axis=1) & (ours[bodies] & ~stands).any(axis=1)
        return np.array([-data.contact.dist[hits].min(initial=0)])

    if frames and (off := measure(offsets)).max() > NOTICED:
        worst = f"{frames[off.argmax()].frame.name} is off by {off.max() * 1e3:.0f} mm"
        left = {joint: measure(offsets, joint).max() for joint in names}
        if left[best := min(left, key=left.__getitem__)] < 0.5 * off.max():
            raise _refuse(f"its joint {names[best]} is reversed, so {worst}")
        if off.max() > MISPLACED:
            raise _refuse(f"with the joints where the demos have them, {worst}")
    for joint, place in poser.joints.items():
        slack = RANGE["slide" if model.jnt_type[joint] == SLIDE else "hinge"]
        (low, high), reached = model.jnt_range[joint], np.percentile(readings[:, place], [1, 99])
        if model.jnt_limited[joint] and not low - slack <= reached[0] <= reached[1] <= high + slack:
            raise _refuse(
                f"they move {names[joint]} from {reached[0]:.3g} to {reached[1]:.3g}, and its "
                f"range is {low:.3g} to {high:.3g}, so it is reversed or has another zero"
            )
    is_placed = not poser.unknown[ours[model.dof_bodyid]][:1].any()  # As a mobile base is not.
    if is_placed and (sunk := measure(depth)[0]) > SUNK:
        cures = [str(names[joint]) for joint in names if measure(depth, joint)[0] < 0.25 * sunk]
        hint = f"; with {' or '.join(cures)} reversed it would not be" * bool(cures)
        raise _refuse(f"in their poses the robot is {sunk * 1e3:.0f} mm inside the scene{hint}")


class Errors:
    """Sizes of a replay's errors, for each column."""

    def __init__(self, replay: Replay) -> None:
        spans = replay.measured
        bends = np.vstack([np.diff(span, 2, axis=0) for span in spans])
        self.noise = np.maximum(np.percentile(np.abs(bends), 30, axis=0), FINEST)
        steps = np.vstack([np.diff(span, axis=0) for span in spans])
        moving = np.abs(steps) > 4 * self.noise
        self.moves = moving.sum(axis=0) >= 3
        if not self.moves.any():
            self.moves = ~self.moves
        self._counted = moving | (moving.sum(axis=0) < 3)
        self.motion = self.typical(np.vstack([span[1:] - span.mean(axis=0) for span in spans]))

    def typical(self, errors: Floats) -> Floats:
        """The median while the robot moves. A joint that is blocked does not, and is left out."""
        return np.asarray(np.nanmedian(np.where(self._counted, np.abs(errors), np.nan), axis=0))

    def scale(self, errors: Floats) -> Floats:
        return np.maximum(1.5 * self.typical(errors), FINEST)


def require_replay(replay: Replay, judge: Errors, fitted: Dynamics, errors: Floats) -> None:
    """At its best, the model must move roughly as the robot did."""
    world, typical = replay.world, judge.typical(errors)
    joints, model = world.actuators.joints, world.model
    small = np.where(replay.joints >= 0, joints.leads(np.zeros(1))[replay.joints] / 10, 0.03)
    unlike = np.where((replay.joints >= 0) & replay.is_gripper[replay.joints], 1.0, UNLIKE)
    weights = judge.moves / (np.maximum(unlike * judge.motion, small) + 3 * judge.noise)
    shares = weights * typical
    at = int(shares.argmax())
    if shares[at] <= 1:
        return
    cause = f"{replay.coordinates[at].name} is off by {typical[at]:.2g} as it moves"
    if replay.joints[at] >= 0:
        name = joints.names[replay.joints[at]]
        raise _refuse(f"the joint {name} is reversed, or is not driven by its command: {cause}")
    nominal, left = replace(world.variation.middle, noise=0.0), {}
    groups = [[at] for at in range(len(joints.names))] + [list(range(len(joints.names)))]
    for group in groups:
        ids = [joint for joint in joints.ids[group] if joint >= 0]
        model.jnt_axis[ids] *= -1
        names = " and ".join(joints.names[each] for each in group)
        left[names] = min(
            weights @ judge.typical(replay.errors(each)) for each in (nominal, fitted)
        )
        model.jnt_axis[ids] *= -1
    if left[best := min(left, key=left.__getitem__)] < 0.5 * shares.sum():
        raise _refuse(f"it has {best} reversed, so {cause}")
    raise _refuse(cause)
