"""A live robot as a Gymnasium environment."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from otil_ros.arrays import Floats
from otil_ros.control.cycle import STOOD
from otil_ros.control.outcome import Outcome
from otil_ros.demos.load import load_demos
from otil_ros.errors import OtilError
from otil_ros.rewards.objective import Objective
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import embedded
from otil_ros.ros.driver import Driver
from otil_ros.ros.listener import DISCOVERY
from otil_ros.vision.binding import encoder_bytes, needs_encoder

PAUSE = 0.1  # After this many seconds away, the robot is stopped and its state is heard anew.


class _Stepper(Driver):
    """Takes one step for each action. It runs only while it is called."""

    takes_late_steps = True

    def __init__(self, **options: Any) -> None:
        super().__init__("otil_env", **options)
        self.outcome: Outcome | None = None
        self._action: Floats | None = None
        self._step: tuple[Transition, bool] | None = None
        self._left = time.monotonic()
        self._arms_itself = False
        """Whether the program has armed it, so that its `reset` may start after any pause."""

    def begin(self) -> None:
        self.outcome = None

    def act(self, state: Floats) -> Floats | None:
        action, self._action = self._action, None
        return action

    def on_step(self, transition: Transition, corrected: bool, now: float) -> None:
        self._step = transition, corrected

    def on_end(self, outcome: Outcome, why: str, followed: int) -> None:
        self.outcome = outcome

    @property
    def state(self) -> Floats:
        return self.layout.state_of(self._listener.sampler.readings)

    def encode(self, encoder: bytes | None) -> None:
        self._listener.encode(encoder)

    @contextmanager
    def attending(self) -> Iterator[None]:
        """Catch up with the topics, and leave the robot safe if the caller is interrupted."""
        cycle = self.cycle
        try:
            if (away := time.monotonic() - self._left) > PAUSE:
                self._catch_up(away)
            yield
            while not (cycle.in_episode or cycle.drive.silent):
                self.spin_once()
        except BaseException as error:
            cycle.disarm(str(error) or "the program was interrupted")
            raise
        finally:
            self._left = time.monotonic()

    def _catch_up(self, away: float) -> None:
        listener = self._listener
        self.cycle.pause(away)
        self.spin_for(PAUSE)
        listener.sampler.forget()  # What lay in the queues may be old.
        self.spin_for(DISCOVERY, lambda: not (listener.problem() or listener.lateness()))
        self.cycle.resume()

    def arm_when_ready(self) -> None:
        deadline = time.monotonic() + DISCOVERY
        while not self.cycle.armed:
            try:
                self.arm()
            except OtilError:
                if time.monotonic() > deadline:
                    raise
                self.spin_for(PAUSE)
        self._arms_itself = True

    def new_episode(self) -> None:
        cycle = self.cycle
        if self._arms_itself and not cycle.armed and cycle.why == STOOD:
            self.arm_when_ready()
        cycle.next_episode()
        while not cycle.in_episode:
            if not cycle.armed:
                self._arms_itself = False
                self.get_logger().warning(f"disarmed ({cycle.why}): call otil/arm to go on")
            while not cycle.armed:
                self.spin_once()
            cycle.next_episode()
            while cycle.armed and not cycle.in_episode:
                self.spin_once()

    def take(self, action: Floats) -> tuple[Transition, bool] | None:
        self._action, self._step = action, None
        self.cycle.drive.beat()
        while self.cycle.in_episode and not self._step:
            self.spin_once()
        self._action = None
        self._arms_itself &= self.cycle.armed
        return self._step


class LiveEnv(gym.Env[Floats, Floats]):
    """The bridge's guard, reset, takeover and services, for any RL library.

    An action passes the guard, and `info["command"]` is what was sent. The reward is PWIL's on
    `demos`, or 0 with none. A fault truncates the episode, and `reset` waits until it is armed.
    """

    def __init__(
        self,
        robot: str | Path,
        demos: Sequence[str | Path] | str | Path = (),
        namespace: str = "",
        use_sim_time: bool = False,
    ) -> None:
        paths = [demos] if isinstance(demos, str | Path) else list(demos)
        given = {"demos": paths, "namespace": namespace, "use_sim_time": use_sim_time}
        self.spec = EnvSpec(
            "otil_ros/Live-v0",
            f"{__name__}:LiveEnv",
            nondeterministic=True,
            kwargs={"robot": robot, **given},
        )
        with ExitStack() as stack:
            options = embedded(namespace, robot=str(robot), use_sim_time=use_sim_time)
            self._node = stack.enter_context(_Stepper(**options))
            shown = load_demos(paths, self._node.robot) if paths else None
            self._objective = Objective(shown) if shown else None
            if shown:
                self._node.encode(encoder_bytes(shown.layout))
            elif needs_encoder(self._node.robot):
                raise OtilError("a camera's keypoints are found from demos: give `demos`")
            self._stack = stack.pop_all()
        layout = self._node.layout
        width = len(layout.state_names)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (width,), np.float64)
        self.action_space = gym.spaces.Box(layout.low, layout.high, dtype=np.float64)

    def arm(self) -> None:
        """As the service `otil/arm`. It raises the reason for a refusal."""
        with self._node.attending():
            self._node.arm_when_ready()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        if self._objective:
            self._objective.reset()
        with self._node.attending():
            self._node.new_episode()
            return self._node.state, {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        node, cycle = self._node, self._node.cycle
        with node.attending():
            taken = node.take(np.array(action, np.float64))
        state, reward = node.state, 0.0
        info: dict[str, Any] = {} if cycle.armed else {"disarmed": cycle.why}
        if taken:
            (before, info["command"], state), info["takeover"] = taken
            reward = self._objective.step(before, info["command"]) if self._objective else 0.0
        if node.outcome and self._objective:  # The bonus of a success, beyond its steps' rewards.
            reward += self._objective.total(np.zeros(cycle.index), node.outcome)
        terminated = node.outcome in (Outcome.SUCCESS, Outcome.FAILURE)
        return state, reward, terminated, not (cycle.in_episode or terminated), info

    def close(self) -> None:
        self._stack.close()
