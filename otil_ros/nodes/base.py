"""What all nodes share: parameters, services, diagnostics and an orderly exit."""

import gc
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from otil_ros.errors import OtilError, explain
from otil_ros.robot.file import load_robot
from otil_ros.robot.messages import message_type

STEPS = QoSProfile(depth=10_000)
# A reader that discovery finds a moment late still gets the episode's first steps.
RECENT_STEPS = QoSProfile(
    depth=10_000, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=3)
)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Value = TypeVar("Value", str, int, float, bool)


class Interrupted(Exception):
    """A signal asked the process to end."""


class OtilNode(Node):
    """A node for one robot file, on a single-threaded executor of its own."""

    parameters: ClassVar[dict[str, str | int | float | bool]] = {}
    """The node's parameters beside `robot`, with their defaults."""

    def __init__(self, name: str, **options: Any) -> None:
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
        return self.create_publisher(_ros_class(kind), topic, qos, event_callbacks=quiet)

    def listen(
        self, kind: str, topic: str, callback: Callable[[bytes], None], qos: QoSProfile | int
    ) -> Any:
        """Subscribe to a topic's bytes. A bad message is reported, and the node carries on."""

        def receive(data: bytes) -> None:
            try:
                callback(data)
            except OtilError as error:
                text = str(error)
                self.warn_once(
                    text if topic in text else f"a message on {topic} is unusable: {text}"
                )

        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(
            _ros_class(kind), topic, receive, qos, event_callbacks=quiet, raw=True
        )

    def serve(self, name: str, handler: Callable[[], str]) -> None:
        """Offer a Trigger. The handler returns its answer, or raises the reason to refuse."""

        def answer(_: Any, response: Any) -> Any:
            try:
                response.message, response.success = handler(), True
            except (OtilError, OSError) as error:
                response.message = explain(error)
            self.get_logger().info(
                f"{name}{'' if response.success else ' refused'}: {response.message}"
            )
            return response

        self.create_service(Trigger, name, answer)

    def warn_once(self, text: str) -> None:
        if text not in self._said and len(self._said) < 1000:
            self._said.add(text)
            self.get_logger().warning(text)

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        """For /diagnostics: whether all is well, what the node is doing, and its figures."""
        return True, "running", {}

    def _report(self) -> None:
        well, text, figures = self.status()
        status = DiagnosticStatus(
            level=DiagnosticStatus.OK if well else DiagnosticStatus.WARN,
            name=self.get_fully_qualified_name(),
            hardware_id=self.robot.name,
            message=text,
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def spin_once(self) -> None:
        """Run one callback. The diagnostics timer bounds the wait."""
        if self.interrupted:
            raise Interrupted
        self._spinner.spin_once()

    def work(self) -> None:
        while True:
            self.spin_once()

    def close(self) -> None:
        """Leave the robot and the files safe. It runs on every exit, while DDS is still up."""


def _ros_class(kind: str) -> Any:
    package, _, name = message_type(kind).name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise OtilError(f"{kind} is not installed: source the workspace that has it") from error


def run(make: Callable[[], OtilNode]) -> None:
    """Run a node until a signal comes. Bad input ends it with one message."""
    # rclpy's own handlers would end the context before the last stop command is out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
        gc.freeze()  # So that no collection walks all the imports in the middle of a tick.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(node, "interrupted", True))
        try:
            node.get_logger().info("ready")
            node.work()
        finally:
            node.close()
            node.destroy_node()
    except (Interrupted, KeyboardInterrupt):
        pass
    except (OtilError, OSError) as error:
        sys.exit(f"error: {explain(error)}")
    finally:
        rclpy.shutdown()
