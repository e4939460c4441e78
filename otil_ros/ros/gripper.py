"""Sends a gripper's goals to its action server. It never cancels one, so a stop keeps the grip."""

import time
import uuid
from functools import partial
from typing import Any

from rclpy.action import ActionClient
from rclpy.qos import qos_profile_action_status_default
from unique_identifier_msgs.msg import UUID

from otil_ros.arrays import Floats
from otil_ros.control.goals import GoalQueue
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.shorthand import GRIPPER
from otil_ros.robot.spec import ActionSpec
from otil_ros.ros.base import OtilNode
from otil_ros.ros.interfaces import ros_class
from otil_ros.ros.sources import SIMULATOR
from otil_ros.ros.subscriptions import publishers

ANSWER_SECONDS = 1.0
_STATUS = "action_msgs/msg/GoalStatusArray"


def action_servers(node: Any) -> dict[str, str]:
    """The type of each action that is served, by its whole name."""
    return {
        topic.removesuffix("/_action/feedback"): kinds[0].removesuffix("_FeedbackMessage")
        for topic, kinds in node.get_topic_names_and_types()
        if topic.endswith("/_action/feedback") and node.count_publishers(topic)
    }


def is_simulated(node: OtilNode, spec: ActionSpec) -> bool:
    """Our simulator obeys the topic on which goals are published, and serves no action.

    If the gripper's own joint is simulated, a server of that name is some real gripper's.
    """
    ends = list(node.get_subscriptions_info_by_topic(node.resolve_topic_name(spec.topic)))
    for state in node.robot.state:
        ends += publishers(node, state.topic) if spec.joints[0] in state.joints else []
    return any(end.node_name == SIMULATOR for end in ends)


def server_problem(node: OtilNode, spec: ActionSpec) -> str | None:
    """Why an entry's goals would reach no gripper."""
    assert spec.server
    if is_simulated(node, spec):
        return None
    name, served = node.resolve_topic_name(spec.server.name), action_servers(node)
    if name not in served:
        others = ", ".join(each for each, kind in served.items() if "Gripper" in kind)
        return f"nothing serves {name}; the graph has {others or 'no action of a gripper'}"
    if served[name] != spec.server.type:
        return f"{name} is {served[name]}, and the robot file says {spec.server.type}"
    try:
        ros_class(spec.server.type)
    except OtilError as error:
        return str(error)
    return None


class Gripper:
    """`require_ready`, then `begin`, then `send` and `fault` for as long as it is driven."""

    def __init__(self, node: OtilNode, spec: ActionSpec, place: int) -> None:
        assert spec.server
        self._node, self._spec, self._place = node, spec, place
        self._name, self._type = spec.server.name, spec.server.type
        self._queue = GoalQueue()
        self._is_simulated, self._fault = False, ""
        self._asked: float | None = None
        self._ours: list[bytes] = []
        self._listed: set[bytes] = set()
        try:
            self._client = ActionClient(node, ros_class(self._type), self._name)
        except OtilError:  # `require_ready` says so, unless the gripper is simulated.
            return
        status = f"{self._name}/_action/status"
        node.listen(_STATUS, status, self._hear_status, qos_profile_action_status_default)

    def require_ready(self) -> None:
        if problem := server_problem(self._node, self._spec):
            raise OtilError(problem)
        self._is_simulated = is_simulated(self._node, self._spec)
        if not (self._is_simulated or self._client.server_is_ready()):
            raise OtilError(f"{self._name} has not been found yet: try again in a moment")

    def begin(self, command: Floats) -> None:
        self._queue.begin(float(command[self._place]))
        self._fault, self._asked = "", None

    def send(self, command: Floats) -> None:
        position, now = float(command[self._place]), time.monotonic()
        if not self._is_simulated and self._queue.due(position, now):
            self._ours = [*self._ours[-9:], ours := uuid.uuid4().bytes]
            self._asked = now
            answer = self._client.send_goal_async(self._goal(position), None, UUID(uuid=list(ours)))
            answer.add_done_callback(partial(self._answered, ours))

    def _goal(self, position: float) -> Any:
        goal, effort = ros_class(self._type).Goal(), self._spec.max_effort
        if self._type == GRIPPER:
            goal.command.position, goal.command.max_effort = position, effort or 0.0
        else:
            goal.command.name, goal.command.position = self._spec.joints, [position]
            goal.command.effort = [effort] if effort else []
        return goal

    def _answered(self, ours: bytes, answer: Any) -> None:
        self._asked, handle = None, answer.result()
        if handle.accepted:  # How it ends says little: a grasp often counts as aborted.
            handle.get_result_async().add_done_callback(lambda _: self._ended(ours))
        else:
            self._fault = f"{self._name} rejected a goal: is its controller active?"
            self._queue.failed()

    def _ended(self, ours: bytes) -> None:
        if ours == self._ours[-1]:
            self._queue.ended()

    def _hear_status(self, data: bytes) -> None:
        statuses = message_type(_STATUS).decode(data).status_list
        listed = {each.goal_info.goal_id.uuid.tobytes() for each in statuses}
        if listed - self._listed - set(self._ours):
            self._fault = f"another node sends goals to {self._name}"
        self._listed = listed

    def fault(self) -> str | None:
        if self._asked and time.monotonic() - self._asked > ANSWER_SECONDS:
            self._fault, self._asked = f"{self._name} does not answer", None
            self._queue.failed()
        return self._fault or None


def grippers(node: OtilNode, layout: Layout) -> list[Gripper]:
    return [
        Gripper(node, spec, int(channel.places[0]) - layout.sensed)
        for spec, channel in zip(layout.robot.action, layout.action, strict=True)
        if spec.server
    ]
