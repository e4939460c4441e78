import itertools
import os

import pytest
import rclpy
from live import Graph
from rclpy.signals import SignalHandlerOptions
from support import arm_messages, write_bag

from otil_ros.ros.domain import isolate

_NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def ros():
    print(f"ROS tests run on localhost, ROS_DOMAIN_ID={isolate(40 + os.getpid() % 30)}")
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def graph(ros, tmp_path):
    graph = Graph(tmp_path, f"/test{next(_NUMBERS)}")
    yield graph
    graph.close()


@pytest.fixture
def demo(tmp_path):
    """A bag of ARM's ramp, which is half as long as the horizon."""
    return write_bag(tmp_path / "shown", arm_messages(1))
