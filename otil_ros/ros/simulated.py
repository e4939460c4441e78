"""A real robot's TF and gripper actions, for the simulated one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future

from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel
from otil_ros.robot.messages import message_type
from otil_ros.robot.shorthand import GRIPPER, TF
from otil_ros.robot.spec import ActionSpec, StateSpec
from otil_ros.ros.base import OtilNode
from otil_ros.ros.interfaces import ros_class
from otil_ros.sim.world import World

TOLERANCE = 0.02  # Of a gripper's stroke: this near it has arrived, and within this it stands.
STALL_SECONDS = 0.6  # Longer than any delay that a fit allows.


def tf_publisher(node: OtilNode, spec: StateSpec) -> Callable[[Any], None]:
    """Publishes an entry's PoseStamped as a transform from its `reference` to its `frame`."""
    assert spec.source
    if any(s.frame == spec.frame and s.reference != spec.reference for s in node.robot.state):
        raise OtilError(f"TF gives a frame one parent, and {spec.frame} has two references")
    kind, publisher = message_type(TF), node.publisher(TF, spec.source.topic, 100)
    message, link = kind.blank(), kind.blank("geometry_msgs/msg/TransformStamped")
    message.transforms, link.child_frame_id = [link], spec.frame

    def publish(stamped: Any) -> None:
        link.header, pose = stamped.header, stamped.pose
        link.transform.translation, link.transform.rotation = pose.position, pose.orientation
        publisher.publish(kind.encode(message))

    return publish


class GripperServer:
    """A new goal replaces the last. One ends when the fingers arrive, or stall on an object."""

    def __init__(self, node: OtilNode, world: World, channel: Channel) -> None:
        spec = channel.signal.spec
        assert isinstance(spec, ActionSpec)
        assert spec.server
        self._world, self._channel = world, channel
        self._action, self._is_plain = ros_class(spec.server.type), spec.server.type == GRIPPER
        self._joint = world.drives[[id(c) for c in world.layout.action].index(id(channel))].joints
        at = channel.places[0] - world.layout.sensed
        self._tolerance = TOLERANCE * (world.layout.high[at] - world.layout.low[at])
        self._goal: tuple[Any, Future] | None = None
        self._target = self._place = self._since = 0.0
        self._server = ActionServer(
            node,
            self._action,
            spec.server.name,
            self._execute,
            goal_callback=self._judge,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _positions(self, goal: Any) -> list[float]:
        return [goal.command.position] if self._is_plain else list(goal.command.position)

    def _judge(self, goal: Any) -> GoalResponse:
        is_whole = [math.isfinite(each) for each in self._positions(goal)] == [True]
        return GoalResponse.ACCEPT if is_whole else GoalResponse.REJECT

    async def _execute(self, handle: Any) -> Any:
        self._end("abort")
        self._goal = handle, (ended := Future())
        self._aim(self._positions(handle.request)[0])
        return await ended

    def _aim(self, target: float) -> None:
        message = self._channel.signal.kind.blank()
        self._channel.signal.write(message, np.array([target]), 0.0)
        self._world.command(self._channel, message)
        self._target, self._since = target, self._world.time

    def watch(self) -> None:
        """Call it after each step of the world."""
        if not self._goal:
            return
        place, now = float(self._joint.positions(self._world.data)[0]), self._world.time
        if abs(place - self._place) > self._tolerance or now < self._since:
            self._place, self._since = place, now
        if self._goal[0].is_cancel_requested:
            self._aim(place)
            self._end("canceled")
        elif abs(place - self._target) <= self._tolerance:
            self._end("succeed", reached_goal=True)
        elif now - self._since > STALL_SECONDS:
            self._end("succeed", stalled=True)

    def _end(self, how: str, **flags: bool) -> None:
        if self._goal:
            (handle, ended), self._goal = self._goal, None
            result, place = self._action.Result(**flags), self._joint.positions(self._world.data)
            if self._is_plain:
                result.position = float(place[0])
            else:
                result.state.name, result.state.position = self._joint.names, place.tolist()
            getattr(handle, how)()
            ended.set_result(result)
