"""Robots, messages, bags and policies for the tests."""

import copy
from pathlib import Path

import numpy as np
import yaml

from otil_ros.bags.writer import BagWriter
from otil_ros.policy.network import Network
from otil_ros.policy.policy import Policy
from otil_ros.policy.units import Units
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.spec import Robot
from otil_ros.runs.run import Run

ROOT = Path(__file__).parent.parent
JOINT_STATE, ARRAY = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
ODOMETRY, TWIST = "nav_msgs/msg/Odometry", "geometry_msgs/msg/Twist"

ARM = {
    "name": "arm",
    "rate": 20,
    "horizon": 2,
    "state": [{"topic": "joint_states", "type": JOINT_STATE, "joints": ["shoulder", "elbow"]}],
    "action": [
        {
            "topic": "commands",
            "type": ARRAY,
            "joints": ["elbow", "shoulder"],
            "mode": "position",
            "low": [-2, -1],
            "high": [2, 1],
            "max_speed": 1.0,
        }
    ],
}
BASE = {
    "name": "base",
    "rate": 10,
    "horizon": 30,
    "state": [
        {
            "topic": "odom",
            "type": ODOMETRY,
            "fields": ["pose.pose.position.x", "pose.pose.position.y", "pose.pose.orientation.yaw"],
        }
    ],
    "action": [
        {
            "topic": "cmd_vel",
            "type": TWIST,
            "fields": ["linear.x", "angular.z"],
            "mode": "velocity",
            "low": [-0.5, -1],
            "high": [0.5, 1],
        }
    ],
}


def variant(robot, state=None, action=None, **top):
    """A robot with keys of its first state and action entries, or of the file, replaced."""
    robot = copy.deepcopy(robot) | top
    robot["state"][0].update(state or {})
    if action:
        robot["action"][0].update(action)
    return robot


def layout_of(robot):
    return Layout(Robot.model_validate(robot))


def save_robot(folder, robot):
    path = folder / f"{robot['name']}.yaml"
    path.write_text(yaml.safe_dump(robot))
    return path


def joint_state(stamp=0.0, **positions):
    message = message_type(JOINT_STATE).blank()
    message.name, message.position = list(positions), np.array(list(positions.values()), float)
    set_time(message.header.stamp, stamp)
    return message


def array(*values):
    message = message_type(ARRAY).blank()
    message.data = np.array(values, float)
    return message


def odometry(x=0.0, yaw=0.0, sign=1):
    message = message_type(ODOMETRY).blank()
    pose = message.pose.pose
    pose.position.x = x
    pose.orientation.z, pose.orientation.w = sign * np.sin(yaw / 2), sign * np.cos(yaw / 2)
    return message


def twist(forward, turn=0.0):
    message = message_type(TWIST).blank()
    message.linear.x, message.angular.z = forward, turn
    return message


def write_bag(folder, messages):
    """A bag of (seconds, topic, message) triples."""
    types = {topic: message_type(message.__msgtype__) for _, topic, message in messages}
    bag = BagWriter(folder)
    for topic, kind in types.items():
        bag.add_topic(topic, kind.name, kind.definition)
    for seconds, topic, message in sorted(messages, key=lambda each: each[0]):
        bag.write(topic, 10**18 + round(seconds * 1e9), types[topic].encode(message))
    bag.close()
    return bag.path


def ramp(seconds, pace=1.0):
    """The shoulder and elbow of ARM, moving for one second at `pace` 1 and then at rest."""
    share = min(max(seconds * pace, 0), 1)
    return 0.8 * share, -0.6 * share**2


def arm_messages(seconds, motion=ramp):
    messages = []
    for tick in range(round(seconds * 100) + 1):
        shoulder, elbow = motion(tick / 100)
        messages.append((tick / 100, "/joint_states", joint_state(shoulder=shoulder, elbow=elbow)))
        messages.append((tick / 100, "/commands", array(elbow, shoulder)))
    return messages


def constant_policy(layout, command):
    """A policy that asks for the same command in every state."""
    states, actions = len(layout.state_names), len(command)
    zeros, ones = np.zeros((states, actions)), np.ones(actions)
    units = Units(np.zeros(states), np.ones(states), np.array(command, float), ones, zeros, ones)
    return Policy(layout.signature, units, actor=Network([(zeros, np.zeros(actions))]))


def save_run(folder, robot, command):
    Run.create(folder, {"robot": robot}).save(constant_policy(layout_of(robot), command), 0)
    return folder


def save_npz(path, episodes):
    np.savez(
        path,
        observations=[np.vstack([e.states, e.next_states[-1:]]) for e in episodes],
        actions=[e.actions for e in episodes],
    )
    return path
