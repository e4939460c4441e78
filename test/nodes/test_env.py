"""The Gymnasium environment over a live robot."""

import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from live import Base
from std_srvs.srv import Trigger
from support import BASE, save_npz, save_robot, variant

from otil_ros import LiveEnv
from otil_ros.control import cycle
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode


@contextmanager
def spinning(graph):
    """The stand-ins keep going while the test's thread is in the environment."""
    done = threading.Event()
    thread = threading.Thread(target=graph.wait, args=(done.is_set, "the test", 600))
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.fixture
def base(graph):
    base = Base(graph)
    with spinning(graph):
        yield base


@pytest.mark.filterwarnings("ignore:.*WARN", "ignore:We recommend")
def test_it_passes_check_env_and_trains_under_stable_baselines(graph, tmp_path):
    SAC = pytest.importorskip("stable_baselines3").SAC
    demo = scripted_episode(SimEnv(Layout(load_robot("dock"))), 0)[0]
    graph.start("sim", "dock", publish_clock=True, speed=2.0)
    graph.insist("sim/reset")
    # After a stall, reset() would wait for ever for someone to arm again.
    arm = graph.node.create_client(Trigger, "otil/arm")
    graph.node.create_timer(3, lambda: arm.call_async(Trigger.Request()))
    with (
        spinning(graph),
        closing(
            LiveEnv("dock", save_npz(tmp_path / "demo.npz", [demo]), graph.namespace, True)
        ) as env,
    ):
        env.arm()
        check_env(env)
        model = SAC(
            "MlpPolicy", env, learning_starts=95, batch_size=16, policy_kwargs={"net_arch": [16]}
        )
        before = [weights.clone() for weights in model.actor.parameters()]
        model.learn(110)
    assert all(
        (old != new).any() for old, new in zip(before, model.actor.parameters(), strict=True)
    )
    assert next(iter(model.ep_info_buffer))["l"] == 100
    assert 0 < model.replay_buffer.rewards[:110].min() < model.replay_buffer.rewards.max() <= 5


def test_it_is_guarded_stops_when_left_alone_and_ends_on_a_fault(
    graph, base, tmp_path, monkeypatch
):
    robot = variant(BASE, {"bounds": {"pose.pose.position.x": [-1, 1]}}, {"max_acceleration": 2})
    with closing(LiveEnv(save_robot(tmp_path, robot), namespace=graph.namespace)) as env:
        env.arm()
        env.reset()
        for _ in range(2):
            sent = [env.step(np.array([9, 0]))[4]["command"][0] for _ in range(4)]
            assert sent == pytest.approx([0.2, 0.4, 0.5, 0.5], abs=0.05)
            time.sleep(0.6)
            assert base.speeds[-1] == 0
        while (ended := env.step(np.array([9, 0]))[2:4]) == (False, False):
            pass
        assert (ended, base.x > 0.99) == ((True, False), True)
        time.sleep(0.1)
        base.x = 0.0
        monkeypatch.setattr(cycle, "STANDING", 0.7)
        time.sleep(0.8)
        env.reset()
        env.step(np.array([9, 0]))
        time.sleep(0.8)
        count = len(base.speeds)
        assert "stood armed" in env.step(np.array([9, 0]))[4]["disarmed"]
        assert not any(base.speeds[count:])
        env.arm()
        env.reset()
        _, _, terminated, truncated, info = env.step(np.array([np.nan, 0]))
        assert (terminated, truncated, "NaN" in info["disarmed"]) == (False, True, True)
        base.silent = True
        time.sleep(0.3)
        with pytest.raises(OtilError, match="odom"):
            env.arm()
    assert (base.speeds[-1], max(base.speeds)) == (0, 0.5)
