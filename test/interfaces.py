"""Stand-ins that speak control_msgs and tf2_msgs. Those have no wheels, so they may be absent."""

from rclpy.action import ActionServer, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from robots import TF, transforms

from otil_ros.robot.messages import message_type
from otil_ros.ros.interfaces import ros_class


class GripperServer:
    """Serves either gripper action. `on_goal` gets each position; `finish` ends what is open."""

    def __init__(self, node, name, kind, on_goal=lambda position: None):
        self.goals, self.accepts = [], True
        """The position and the effort of each goal."""
        self._kind, self._on_goal, self._open = ros_class(kind), on_goal, []
        self.server = ActionServer(
            node,
            self._kind,
            name,
            self._execute,
            goal_callback=lambda _: GoalResponse.ACCEPT if self.accepts else GoalResponse.REJECT,
            callback_group=ReentrantCallbackGroup(),
        )

    async def _execute(self, handle):
        command = handle.request.command
        if hasattr(command, "max_effort"):
            self.goals.append((command.position, command.max_effort))
        else:
            [position] = command.position
            self.goals.append((position, sum(command.effort)))
        self._on_goal(self.goals[-1][0])
        self._open.append(done := Future())
        await done
        handle.succeed()
        return self._kind.Result()

    def finish(self):
        while self._open:
            self._open.pop().set_result(None)


class Broadcaster:
    """Publishes links, each (parent, child, translation, a scipy Rotation or None)."""

    def __init__(self, node, topic="tf", static=False):
        durability = DurabilityPolicy.TRANSIENT_LOCAL if static else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=1 if static else 100, durability=durability)
        self._node = node
        self._publisher = node.create_publisher(ros_class(TF), topic + "_static" * static, qos)

    def send(self, *links):
        now = self._node.get_clock().now().nanoseconds / 1e9
        self._publisher.publish(message_type(TF).encode(transforms(now, *links)))
