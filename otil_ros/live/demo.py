"""The live parts of `otil demo`: a simulated robot, a scripted operator, and a policy's turn."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from rclpy.logging import LoggingSeverity

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Outcome
from otil_ros.episodes.steps import SCORED_TOPIC, STEP_TYPE, Step, StepCodec
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.ros.base import STEPS, OtilNode, embedded
from otil_ros.ros.commander import Commander
from otil_ros.ros.domain import isolate
from otil_ros.ros.listener import Listener
from otil_ros.ros.processes import Caller, Process
from otil_ros.sim.operator import Operator, operators_view, task_of
from otil_ros.vision.binding import needs_encoder

SPEED = 3.0  # The simulated robot runs this many times faster than real time.
REST_SECONDS = 0.4  # How long the operator lets the robot come to rest.


class DemoNode(OtilNode):
    """Plays the person: it starts nodes, calls their services and teleoperates."""

    def __init__(self, robot: str, logs: Path) -> None:
        super().__init__("operator", **embedded(robot=robot, use_sim_time=True))
        self.get_logger().set_level(LoggingSeverity.ERROR)
        self._task, self._file, self._logs = task_of(self.robot), robot, logs
        self._speed = 1.0 if needs_encoder(self.robot) else SPEED  # Images take their time.
        self._simulated = logs / "simulated.yaml"
        whole = operators_view(self.robot, whole=True).model_dump(mode="json", exclude_none=True)
        self._simulated.write_text(yaml.safe_dump(whole), encoding="utf-8")
        self._listener = Listener(self, Layout(operators_view(self.robot)), self._halt)
        self._commander = Commander(self, self._listener, self._steer, self._halt, simulated=True)
        self._caller = Caller(self, self.spin_once)
        self._codec = StepCodec(Layout(self.robot))
        self._driven: Step | None = None
        self.listen(STEP_TYPE, SCORED_TOPIC, self._hear_step, STEPS)

    def _halt(self, why: str) -> None:
        self._commander.stop()

    def close(self) -> None:
        self._commander.close()

    @contextmanager
    def _nodes(self, seed: int, **nodes: dict[str, Any]) -> Iterator[None]:
        settings: dict[str, dict[str, Any]] = {
            name: {**own, "use_sim_time": True} for name, own in nodes.items()
        }
        settings["sim"] = {"publish_clock": True, "speed": self._speed, "seed": seed}
        with ExitStack() as stack:
            stack.callback(self._caller.processes.clear)
            for name, own in settings.items():
                robot = self._simulated if name == "sim" else self._file
                process = Process(name, self._logs / f"{name}.log", robot=robot, **own)
                stack.callback(process.close)
                self._caller.processes.append(process)
            self._caller.wait(lambda: not self._listener.problem(), "the simulated robot")
            yield

    def record(self, folder: Path, count: int, seed: int, on_kept: Callable[[], object]) -> None:
        """Record `count` demos. Like a person, the operator discards a botched one."""
        rng, call = np.random.default_rng(seed), self._caller.insist
        with self._nodes(seed, recorder={"out": folder}):
            kept = 0
            for _ in range(3 * count):
                call("sim/reset")
                self._caller.pause(REST_SECONDS / self._speed)
                call("otil/record/start")
                self._operator = Operator(self._task(), 1 / self.robot.rate, rng)
                self._steps = self._resting = 0
                self._caller.wait(self._can_start, "the simulated robot to obey")
                self._commander.start()
                self._caller.wait(lambda: self._commander.silent, "the operator")
                if (
                    self._operator.done
                    and self._caller.call("sim/check")[0]
                    and self._caller.call("otil/record/stop")[0]
                ):
                    kept += 1
                    on_kept()
                else:
                    call("otil/record/discard")
                if kept == count:
                    return
        raise OtilError(f"the scripted operator kept only {kept} demos; see {self._logs}")

    def _can_start(self) -> bool:
        with suppress(OtilError):
            self._commander.require_ready()
            return True
        return False

    def _steer(self, now: float) -> Floats | None:
        robot, sampler = self.robot, self._listener.sampler
        self._steps += 1
        self._resting += self._operator.done
        if self._steps >= robot.steps - 1 or self._resting > REST_SECONDS * robot.rate:
            self._commander.stop()
            return None
        return self._operator.act(sampler.readings)

    def drive(
        self,
        run: Path,
        demos: Path,
        count: int,
        seed: int,
        on_episode: Callable[[dict[str, Any]], None],
    ) -> list[dict[str, Any]]:
        """Let the bridge run the policy, and return the reward node's summary of each episode."""
        summaries = []
        with self._nodes(
            seed, bridge={"policy": run, "sim": True}, reward={"demos": demos, "policy": run}
        ):
            self._caller.insist("otil/reset")
            for _ in range(count):
                self._run_episode()
                success = self._caller.call("sim/check")[0]
                summaries.append(
                    {**json.loads(self._caller.insist("otil/reset")), "success": success}
                )
                on_episode(summaries[-1])
        return summaries

    def _run_episode(self) -> None:
        """If this machine stalls, the bridge rightly disarms. Arm again, as a person would."""
        for _ in range(3):
            self._driven = None
            self._caller.insist("otil/arm")
            self._caller.pause(self.robot.horizon / self._speed)
            self._caller.wait(lambda: not self._driven or self._driven.outcome, "the episode")
            if self._driven and self._driven.outcome != Outcome.STOPPED:
                return
        raise OtilError(f"the bridge keeps disarming; see {self._logs}")

    def _hear_step(self, data: bytes) -> None:
        if (step := self._codec.decode(self._codec.kind.decode(data))).driven:
            self._driven = step


def private_domain() -> int:
    """Isolate this process. The domain is drawn at random, so that two demos do not meet."""
    return isolate(80 + secrets.randbelow(20))
