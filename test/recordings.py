"""A three-joint arm, and bags of it as imperfect recorders write them."""

import numpy as np
from support import ARRAY, JOINT_STATE, array, joint_state

from otil_ros.bags.writer import BagWriter
from otil_ros.demos.load import load_demos
from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.spec import Robot

EPOCH, NAMES = 10**9, ["a", "b", "c"]
TRAJECTORY, POSE = "trajectory_msgs/msg/JointTrajectory", "geometry_msgs/msg/PoseStamped"
STATE = {"topic": "/joint_states", "type": JOINT_STATE, "joints": NAMES}
COMMAND = {"topic": "/commands", "type": ARRAY, "joints": NAMES, "mode": "position"}


def robot(state=(), action=(COMMAND,), first=None, **keys):
    head = {"name": "arm", "rate": 20, "horizon": 6}
    return head | {"state": [STATE | (first or {}), *state], "action": list(action)} | keys


def line(t):
    return np.array([0.5 * t, 1 - 0.3 * t, 0.2 * t - 1])


def every(hz, end, start=0):
    return np.arange(round(start * hz), round(end * hz) + 1) / hz


def joints(t, values, names=NAMES):
    return joint_state(EPOCH + t, **dict(zip(names, values, strict=True)))


def states(end, motion=line, hz=50, topic="/joint_states", start=0):
    return [(t, topic, joints(t, motion(t))) for t in every(hz, end, start)]


def commands(end, motion=line, hz=50, topic="/commands"):
    """Each is where the joints will be when the next is sent."""
    return [(t + 0.001, topic, array(*motion(t + 1 / hz))) for t in every(hz, end)]


def pose(t, x):
    message = message_type(POSE).blank()
    message.pose.position.x, message.pose.orientation.w = x, 1
    set_time(message.header.stamp, EPOCH + t)
    return message


def number(value):
    return type(message_type("std_msgs/msg/Float64").blank())(value)


def trajectory(stamp, points):
    """Each point is its time, its positions, and perhaps its velocities and accelerations."""
    kind = message_type(TRAJECTORY)
    message = kind.blank()
    message.joint_names = NAMES
    set_time(message.header.stamp, 0 if stamp is None else EPOCH + stamp)
    for seconds, *arrays in points:
        point = kind.blank(f"{TRAJECTORY}Point")
        for name, values in zip(("positions", "velocities", "accelerations"), arrays, strict=False):
            setattr(point, name, np.array(values, float))
        set_time(point.time_from_start, seconds)
        message.points.append(point)
    return message


def record(folder, rows, clock=lambda t: t, is_sorted=False, flush=0):
    """Rows are (arrival, topic, message). `clock` is what the recorder's showed at an arrival."""
    bag = BagWriter(folder)
    rows = sorted(rows, key=lambda row: clock(row[0]) if is_sorted else row[0])
    kinds = {topic: message_type(message.__msgtype__) for _, topic, message in rows}
    for topic, kind in kinds.items():
        bag.add_topic(topic, kind.name, kind.definition)
    for at, (t, topic, message) in enumerate(rows):
        bag.write(topic, EPOCH * 10**9 + round(clock(t) * 1e9), kinds[topic].encode(message))
        if flush and at % flush == flush - 1:
            bag.flush()
    bag.close()
    return bag.path


def load(path, keys=None):
    return load_demos([path], Robot.model_validate(keys or robot()))


def error(episode, motion=line, start=0.0):
    """The furthest that the arm's states, and its commands, are from the motion."""
    true = np.array([motion(start + step / 20) for step in range(len(episode) + 1)])
    gaps = [episode.states[:, :3] - true[:-1], episode.next_states[:, :3] - true[1:]]
    gaps += [episode.actions[:, :3] - true[1:]] if episode.actions.size else []
    return np.abs(gaps).max()
