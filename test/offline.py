"""The episode cycle on stand-in robots, in made-up time and with no ROS."""

from collections import deque
from types import SimpleNamespace

import numpy as np
from support import joint_state, layout_of, odometry

from otil_ros.control.agent import Agent
from otil_ros.control.cycle import Cycle
from otil_ros.control.drive import Drive
from otil_ros.control.lateness import LatenessWatch
from otil_ros.errors import OtilError
from otil_ros.robot.messages import set_time
from otil_ros.robot.sampler import Sampler

TICK = 0.01


class Arm:
    """Each joint goes `gain` of the way to its target in a tick, as far as `walls` let it."""

    def __init__(self, layout, gain=1.0, noise=0.0, sag=0.0):
        self.names = layout.robot.action[0].joints
        self.place, self.target = np.zeros((2, len(self.names)))
        self.walls = np.tile([[-np.inf], [np.inf]], len(self.names))
        self.active, self.gain, self.noise, self.sag = True, gain, noise, sag
        self._rng = np.random.default_rng(0)

    def obey(self, values):
        if self.active:
            self.target = values

    def move(self):
        if self.active:
            way = self.target - self.sag - self.place
            self.place = np.clip(self.place + self.gain * way, *self.walls)

    def sense(self):
        seen = self.place + self.noise * self._rng.standard_normal(len(self.place))
        return joint_state(**dict(zip(self.names, seen, strict=True)))


class Base:
    """It keeps to its last command. `origin` is where its odometry counts from."""

    def __init__(self, layout, noise=0.0):
        self.x = self.yaw = self.origin = 0.0
        self.speeds, self.active, self.noise, self.wall = np.zeros(2), True, noise, np.inf
        self._rng = np.random.default_rng(0)

    def obey(self, values):
        self.speeds = values * self.active

    def move(self):
        self.x = min(self.x + TICK * self.speeds[0], self.wall)
        self.yaw += TICK * self.speeds[1]

    def sense(self):
        return odometry(self.x - self.origin + self.noise * self._rng.standard_normal(), self.yaw)


class Script(Agent):
    """`command` is a vector, or a function of the seconds since the episode began."""

    def __init__(self, bench, command):
        self.command, self.trained, self.goes_on, self.waits = command, None, False, False
        self.episodes, self.cuts, self._bench = [], 0, bench

    def awaited(self, seconds):
        return "waiting for the learner" if self.waits else None

    def begin(self):
        self.episodes.append(SimpleNamespace(steps=[], times=[], outcome=None, followed=0))
        self._began = self._bench.time
        return self.trained

    def act(self, state):
        command = self.command
        return np.array(command(self._bench.time - self._began) if callable(command) else command)

    def cut(self):
        self.cuts += 1

    def on_step(self, transition, corrected, now):
        self.episodes[-1].steps.append(transition)
        self.episodes[-1].times.append(now)

    def on_end(self, outcome, why, followed):
        assert self.episodes[-1].outcome is None
        self.episodes[-1].outcome, self.episodes[-1].followed = outcome, followed
        if self.goes_on:
            self._bench.cycle.next_episode()
        else:
            self._bench.cycle.disarm(why)


class Service:
    def __init__(self):
        self.answer, self.calls = True, 0

    def require(self):
        pass

    def call(self):
        self.calls += 1

    def is_done(self):
        if self.answer is False:
            raise OtilError("the reset failed")
        return bool(self.answer)


class _Drive(Drive):
    def __init__(self, bench, *callbacks):
        super().__init__(Sampler(bench.layout), *callbacks, direct=True)
        self._bench, self.due = bench, np.inf

    def now(self):
        return self._bench.time

    steady = now

    def sources(self):
        return self._bench.publishers

    @property
    def is_simulated(self):
        return self._bench.is_simulated

    def _problem(self):
        return self.sampler.problem(self.now()) or self._bench.stamps.problem(self.now())

    def _publish(self, channel, data):
        values = channel.signal.read(channel.signal.kind.decode(data))[1]
        self._bench.sent.append(values)
        self._bench.command(data)

    def _hold(self, stops):
        self._bench.held = stops

    def _restart_beats(self):
        self.due = self.now() + self.period


class Bench:
    """The state comes at 50 Hz, `delay` late, and stamped by a clock that is `offset` ahead."""

    def __init__(self, robot, kind, command, offset=0.0, lag=0.0, **options):
        self.layout = layout_of(robot)
        self.robot, self.agent = kind(self.layout, **options), Script(self, command)
        self.time, self.offset, self.delay, self.lag = 1000.0, offset, 0.0, lag
        self.silent = self.frozen = self.stalled = self.is_simulated = False
        self.publishers, self.sent, self.held = 0, [], []
        self.stamps = LatenessWatch("state", None)
        self.service = Service() if robot.get("reset", {}).get("service") else None
        self.cycle = Cycle(self.agent, lambda *calls: _Drive(self, *calls), self.service)
        self._past, self._orders, self._inbox, self._ticks = [], deque(), deque(), 0
        self.run(0.7)

    def command(self, data):
        """A command on the robot's topic, from whichever node."""
        self._orders.append((self.time + self.lag, data))
        self._inbox.append((self.layout.action[0].signal, data))

    def arm(self):
        self.cycle.arm()
        self.cycle.next_episode()
        return self

    def run(self, seconds, until=lambda: False):
        """Returns the seconds that have passed."""
        start = self.time
        while self.time - start < seconds - 1e-6 and not until():
            self._tick()
        return self.time - start

    def until_disarmed(self, seconds=3.0):
        return self.run(seconds, lambda: not self.cycle.armed)

    def _tick(self):
        self.time, self._ticks = self.time + TICK, self._ticks + 1
        signal, drive = self.layout.action[0].signal, self.cycle.drive
        while self._orders and self._orders[0][0] < self.time - 1e-6:
            self.robot.obey(signal.read(signal.kind.decode(self._orders.popleft()[1]))[1])
        self.robot.move()
        if self._ticks % 2:
            self._sense()
        if self.stalled:
            return
        if self.time > drive.due - 1e-6:
            drive.due = self.time + drive.period
            drive.beat()
        while self._inbox:
            self._hear(*self._inbox.popleft())
        if not self._ticks % 2:
            drive.pulse()
            self.cycle.poll()

    def _sense(self):
        message = self._past[-1][1] if self.frozen else self.robot.sense()
        self._past.append((self.time, message))
        sensed, message = self._past[max(len(self._past) - 1 - round(self.delay / 0.02), 0)]
        set_time(message.header.stamp, 0 if self.offset is None else sensed + self.offset)
        signal = self.layout.state[0].signal
        if not self.silent:
            self._inbox.append((signal, signal.kind.encode(message)))

    def _hear(self, signal, data):
        message, drive = signal.kind.decode(data), self.cycle.drive
        drive.sampler.hear(signal.spec.key, message, self.time)
        if hasattr(message, "header"):
            stamp = message.header.stamp
            self.stamps.hear(stamp.sec + stamp.nanosec / 1e9, self.time)
        drive.hear(signal.spec.key, data)
        self.cycle.check_bounds()
