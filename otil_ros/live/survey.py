"""Listens to a running graph for a moment, to draft a robot file from."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor

from otil_ros.bags.topics import Bag, Topic
from otil_ros.demos.extras import is_extra
from otil_ros.demos.survey import Survey, is_candidate
from otil_ros.errors import OtilError
from otil_ros.robot.signals.camera import IMAGE_TYPES
from otil_ros.ros.base import embedded
from otil_ros.ros.interfaces import ros_class
from otil_ros.ros.listener import DISCOVERY
from otil_ros.ros.sources import controllers
from otil_ros.ros.subscriptions import publishers, suited_qos


def survey(namespace: str, seconds: float) -> Survey:
    """The topics under a namespace: what came on them, and what their controllers say."""
    options = embedded(namespace)
    node = rclpy.create_node("otil_init", **options)
    executor = SingleThreadedExecutor(context=options["context"])
    executor.add_node(node)
    try:
        time.sleep(DISCOVERY)
        return _listen(node, executor, seconds)
    finally:
        executor.shutdown()
        node.destroy_node()
        options["context"].try_shutdown()


def _listen(node: Any, executor: SingleThreadedExecutor, seconds: float) -> Survey:
    prefix = node.get_namespace().rstrip("/") + "/"
    graph = node.get_topic_names_and_types()
    kinds = {name: types[0] for name, types in graph if name.startswith(prefix)}
    if f"{prefix}tf" not in kinds:  # Robots in a namespace often share the root's frames.
        kinds |= {name: types[0] for name, types in graph if name in ("/tf", "/tf_static")}
    heard: dict[str, list[tuple[int, bytes]]] = {name: [] for name in kinds}
    obeyed, asked = set(), {}
    for name, kind in kinds.items():
        if not (is_candidate(name, kind) or is_extra(name, kind) or kind in IMAGE_TYPES):
            continue
        is_latched = name.endswith(("robot_description", "_static"))
        qos = suited_qos(publishers(node, name), 100, is_latched)
        size = 0 if kind in IMAGE_TYPES else None  # That images come is all that counts.
        with suppress(OtilError):  # A type that is not installed cannot be used either.
            node.create_subscription(
                ros_class(kind),
                name,
                partial(_keep, heard[name], size),
                qos,
                raw=True,
            )
        for end in controllers(node, name):
            obeyed.add(name)
            if name.rpartition("/")[0].endswith(f"/{end.node_name}"):  # As ros2_control has it.
                service = f"{name.rpartition('/')[0]}/get_parameters"
                asked[name] = node.create_client(GetParameters, service)

    answers: dict[str, Any] = {}
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for name, client in asked.items():
            if name not in answers and client.service_is_ready():
                answers[name] = client.call_async(GetParameters.Request(names=["joints"]))
        executor.spin_once(0.05)
    joints = {
        name: list(value.string_array_value)
        for name, answer in answers.items()
        for value in (answer.result().values if answer.done() else [])
    }
    topics = {name: _topic(kinds[name], messages) for name, messages in heard.items()}
    return Survey(Bag(topics), obeyed, joints)


def _keep(heard: list[tuple[int, bytes]], size: int | None, data: bytes) -> None:
    heard.append((time.monotonic_ns(), data[:size]))


def _topic(kind: str, messages: list[tuple[int, bytes]]) -> Topic:
    times = np.array([when for when, _ in messages], np.int64)
    return Topic(kind, times, lambda at: messages[at][1])
