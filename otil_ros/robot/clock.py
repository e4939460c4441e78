"""Notices when the robot's clock jumps or stops."""

JUMP = 0.25  # Seconds by which it may differ from a steady clock between two looks.
STOPPED = 0.2  # Seconds for which a simulated clock may stand still.
FASTEST = 20.0  # How many times faster than real time a simulated clock may run.


class ClockWatch:
    def __init__(self, simulated: bool) -> None:
        self._simulated = simulated
        self._now = self._steady = self._moved = 0.0

    def jump(self, now: float, steady: float) -> str | None:
        """Look at both clocks, and describe the jump since the last look, if there was one."""
        before, passed, real = self._now, now - self._now, steady - self._steady
        self._now, self._steady = now, steady
        if passed:
            self._moved = steady
        least, most = (0.0, FASTEST * real) if self._simulated else (real - JUMP, real)
        if before and not least <= passed <= most + JUMP:
            return f"the clock jumped by {passed:+.2f} s"
        return None

    def problem(self, steady: float) -> str | None:
        if not self._now:
            return "use_sim_time is set, and nothing has come on /clock"
        if self._simulated and steady - self._moved > STOPPED:
            return "the simulated clock has stopped"
        return None
