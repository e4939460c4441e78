import fcntl
import itertools
import os
import tempfile
from contextlib import suppress

import pytest
import rclpy
from live import Graph
from rclpy.signals import SignalHandlerOptions
from support import arm_messages, write_bag

from otil_ros.ros.domain import current_domain, isolate

_NUMBERS = itertools.count()


def free_domain():
    """Test processes that run at once each lock a domain, since /clock has no namespace."""
    for domain in set(range(40, 70)) - {current_domain()}:
        path = f"{tempfile.gettempdir()}/otil-test-domain-{domain}"
        with suppress(OSError):
            fcntl.flock(os.open(path, os.O_CREAT | os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
            return domain
    pytest.fail("over 30 test processes use ROS at once")


@pytest.fixture(scope="session")
def ros():
    print(f"ROS tests run on localhost, ROS_DOMAIN_ID={isolate(free_domain())}")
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
