"""Keeps closed chains whole, such as a gripper's four-bar fingers, when a joint is placed."""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np

from otil_ros.sim.parts import HINGE, SLIDE, carriers

SECONDS = 0.4  # The placed joints move for half of it, and stand for the rest.


class Linkages:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        looped: set[int] = set()
        for at in np.flatnonzero(model.eq_type == int(mujoco.mjtEq.mjEQ_CONNECT)):
            ends = [model.eq_obj1id[at], model.eq_obj2id[at]]
            if model.eq_objtype[at] == int(mujoco.mjtObj.mjOBJ_SITE):
                ends = list(model.site_bodyid[ends])
            looped |= carriers(model, ends[0]) ^ carriers(model, ends[1])
        joints = [joint for joint in sorted(looped) if model.jnt_type[joint] in (HINGE, SLIDE)]
        self._qpos, self._dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]

    @contextmanager
    def following(self, data: mujoco.MjData) -> Iterator[None]:
        """Whichever of their joints are placed meanwhile, the others go along."""
        model, before = self._model, data.qpos[self._qpos]
        yield
        moved = data.qpos[self._qpos] != before
        if not moved.any():
            return
        scratch, posed, usual = mujoco.MjData(model), data.qpos.copy(), model.opt.disableflags
        for flag in ("CONTACT", "ACTUATION", "GRAVITY"):
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}"))
        scratch.qpos[:] = posed
        placed, start = self._qpos[moved], before[moved]
        for share in np.linspace(0, 2, round(SECONDS / model.opt.timestep)):
            scratch.qpos[placed] = start + min(share, 1) * (posed[placed] - start)
            scratch.qvel[self._dofs[moved]] = 0
            mujoco.mj_step(model, scratch)
        model.opt.disableflags = usual
        data.qpos[self._qpos[~moved]] = scratch.qpos[self._qpos[~moved]]
        mujoco.mj_kinematics(model, data)
