"""What all nodes share: parameters, services, diagnostics and an orderly exit."""

import gc
import signal
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, ClassVar, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace
from std_srvs.srv import Trigger

from otil_ros.errors import OtilError, explain, readable
from otil_ros.robot.file import load_robot
from otil_ros.ros.interfaces import ros_class
from otil_ros.ros.shared_memory import without_shared_memory

STEPS = QoSProfile(depth=10_000)
# A reader that discovery finds a moment late still gets the episode's first steps.
RECENT_STEPS = QoSProfile(
    depth=10_000, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=3)
)

Value = TypeVar("Value", str, int, float, bool)
Self = TypeVar("Self", bound="OtilNode")


class Interrupted(Exception):
    """A signal asked the process to end."""


class OtilNode(Node):
    """A node for one robot file, on a single-threaded executor of its own."""

    parameters: ClassVar[dict[str, str | int | float | bool]] = {}
    """The node's parameters beside `robot`, with their defaults."""

    shares_memory = True
    """Whether DDS may use shared memory, which a node that commands a robot must not."""

    def __init__(self, name: str, **options: Any) -> None:
        with nullcontext() if self.shares_memory else without_shared_memory():
            super().__init__(name, **options)
        for key, default in {"robot": "", **self.parameters}.items():
            self.declare_parameter(
                key, default, ParameterDescriptor(dynamic_typing=True, read_only=True)
            )
        self.robot = load_robot(self.required("robot"))
        self.simulated_time: bool = self.get_parameter("use_sim_time").value
        self.interrupted = False
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._said: set[str] = set()
        self._diagnostics = self.publisher(
            "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", 10
        )
        self.every(0.25, self._report)
        self._spinner = SingleThreadedExecutor(context=self.context)
        self._spinner.add_node(self)

    def setting(self, name: str, kind: type[Value]) -> Value:
        value = self.get_parameter(name).value
        try:
            return kind(value)
        except (TypeError, ValueError) as error:
            raise OtilError(f"the parameter `{name}` is {value!r}, not {kind.__name__}") from error

    def required(self, name: str) -> str:
        if not (value := self.setting(name, str)):
            raise OtilError(f"set the parameter `{name}`, as in --ros-args -p {name}:=...")
        return value

    def now(self) -> float:
        """Seconds on the robot's clock."""
        return float(self.get_clock().now().nanoseconds / 1e9)

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer in real time. It fires whatever the robot's clock does."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def ticker(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer in the robot's time."""
        return (self.create_timer if self.simulated_time else self.every)(seconds, callback)

    def publisher(self, kind: str, topic: str, qos: QoSProfile | int) -> Any:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(ros_class(kind), topic, qos, event_callbacks=quiet)

    def listen(
        self,
        kind: str,
        topic: str,
        callback: Callable[[bytes], None],
        qos: QoSProfile | int,
        group: Any = None,
    ) -> Any:
        """Subscribe to a topic's bytes. A bad message is reported, and the node carries on."""

        def receive(data: bytes) -> None:
            try:
                callback(data)
            except OtilError as error:
                self.warn_unusable(topic, error)

        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(
            ros_class(kind),
            topic,
            receive,
            qos,
            callback_group=group,
            event_callbacks=quiet,
            raw=True,
        )

    def serve(self, name: str, handler: Callable[[], str]) -> None:
        """Offer a Trigger. The handler returns its answer, or raises the reason to refuse."""

        def answer(_: Any, response: Any) -> Any:
            try:
                response.message, response.success = readable(handler()), True
            except (OtilError, OSError) as error:
                response.message = explain(error)
            self.get_logger().info(
                f"{name}{'' if response.success else ' refused'}: {response.message}"
            )
            return response

        self.create_service(Trigger, name, answer)

    def warn_unusable(self, topic: str, error: OtilError) -> None:
        text = str(error)
        self.warn_once(text if topic in text else f"a message on {topic} is unusable: {text}")

    def warn_once(self, text: str) -> None:
        if text not in self._said and len(self._said) < 1000:
            self._said.add(text)
            self.get_logger().warning(readable(text))

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        """For /diagnostics: whether all is well, what the node is doing, and its figures."""
        return True, "running", {}

    def _report(self) -> None:
        well, text, figures = self.status()
        status = DiagnosticStatus(
            level=DiagnosticStatus.OK if well else DiagnosticStatus.WARN,
            name=self.get_fully_qualified_name(),
            hardware_id=self.robot.name,
            message=readable(text),
            values=[KeyValue(key=key, value=readable(value)) for key, value in figures.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def spin_once(self, seconds: float | None = None) -> None:
        """Run one callback. The diagnostics timer bounds the wait."""
        if self.interrupted:
            raise Interrupted
        self._spinner.spin_once(seconds)

    def spin_for(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not until():
            self.spin_once(left)

    def work(self) -> None:
        while True:
            self.spin_once()

    def work_until_signalled(self) -> None:
        gc.freeze()  # So that no collection walks all the imports in the middle of a tick.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "interrupted", True))
        try:
            with suppress(Interrupted):
                self.work()
        finally:
            gc.unfreeze()  # Else libraries report what is left at the exit as leaked.

    def close(self) -> None:
        """Leave the robot and the files safe. It runs on every exit, while DDS is still up."""

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.close()
        finally:
            self._spinner.shutdown()
            self.destroy_node()
            self.context.try_shutdown()


def require_utf8(value: object) -> None:
    if readable(value) != str(value):
        raise OtilError(f"{readable(value)}: ROS parameters must be UTF-8, so rename it")


def embedded(namespace: str = "", **parameters: Any) -> dict[str, Any]:
    """The options for a node in a program that is not itself a ROS node."""
    try:
        validate_namespace("/" + namespace.strip("/"))
    except InvalidNamespaceException as error:
        raise OtilError(f"{namespace!r} is not a ROS namespace") from error
    for value in parameters.values():
        require_utf8(value)
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    return {
        "context": context,
        "namespace": "/" + namespace.strip("/"),
        "parameter_overrides": [Parameter(key, value=value) for key, value in parameters.items()],
    }


def run(make: Callable[[], OtilNode]) -> None:
    """Be a ROS node until a signal comes. Bad input ends it with one message."""
    # rclpy's own handlers would end the context before the last stop command is out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with make() as node:
            node.get_logger().info("ready")
            node.work_until_signalled()
    except KeyboardInterrupt:
        pass
    except (OtilError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {explain(error)}")
    finally:
        rclpy.try_shutdown()
