import numpy as np
import pytest
import yaml
from recordings import NAMES, commands, every, joints, line, load, number, record, states
from support import array, layout_of, odometry, twist

from otil_ros.demos.fit import draft_from_bags
from otil_ros.robot.messages import message_type

SPEEDS = np.array([0.5, -0.3, 0.2])


def draft(folder, rows):
    """The draft's keys and text. It must read its own bag."""
    bag = record(folder, rows)
    text = draft_from_bags([bag]).text("arm")
    load(bag, keys := yaml.safe_load(text))
    return keys, text


def topics(entries):
    return [entry["topic"] for entry in entries]


def ahead(t):
    return line(t + 0.1)


@pytest.mark.parametrize("leader", ["/leader/joint_states", "/joint_states"])
def test_the_state_is_the_arm_that_follows(tmp_path, leader):
    rows = states(2, topic="/robot/states") + states(2, ahead, 100, leader) + commands(2, ahead)
    keys, text = draft(tmp_path, rows)
    assert (topics(keys["state"]), topics(keys["action"])) == (["/robot/states"], ["/commands"])
    assert f"# - topic: {leader}" in text


def test_a_command_with_the_name_of_a_state_is_told_by_its_lead(tmp_path):
    keys, _ = draft(tmp_path, states(2, topic="/feedback") + states(2, ahead, 100))
    assert (topics(keys["state"]), topics(keys["action"])) == (["/feedback"], ["/joint_states"])


@pytest.mark.parametrize("is_commanded", [False, True])
def test_two_arms_with_the_same_joint_names_are_both_sensed(tmp_path, is_commanded):
    rows = []
    for side, motion in (("left", line), ("right", lambda t: 0.3 - line(t))):
        rows += states(2, motion, topic=f"/{side}/joint_states")
        rows += commands(2, motion, topic=f"/{side}/arm/commands") * is_commanded
    layout = layout_of(draft(tmp_path, rows)[0])
    assert len(layout.state_names) == 6
    assert layout.measured.tolist() == list(range(6)) * is_commanded


@pytest.mark.parametrize("as_array", [False, True])
def test_speeds_are_not_called_positions(tmp_path, as_array):
    message = joints(0, [0, 0, 0])
    message.velocity, message.effort = SPEEDS, np.zeros(3)
    rows = [(t, "/commands", array(*SPEEDS) if as_array else message) for t in every(50, 2)]
    [action] = draft(tmp_path, states(2) + rows)[0]["action"]
    assert (action["mode"], action["joints"]) == ("velocity", NAMES)


def test_an_order_that_the_motion_cannot_show_is_left_to_the_user(tmp_path):
    rows = states(2, lambda t: [0, 0.2 * t, 0])
    rows += [(t, "/velocity_controller/commands", array(0, 0.2, 0)) for t in every(50, 2)]
    [action] = draft(tmp_path, rows)[0]["action"]
    assert (action["size"], "joints" in action) == (3, False)


def test_what_is_left_out_is_named_and_a_camera_is_drafted_once(tmp_path):
    rows = states(1) + commands(1) + [(0.5, "/suction", number(1))]
    for topic, kind in (("/front/raw", "Image"), ("/front/raw/compressed", "CompressedImage")):
        image = message_type(f"sensor_msgs/msg/{kind}").blank()
        image.data = np.ones(3, np.uint8)
        rows += [(t, topic, image) for t in every(20, 1)]
    made = draft_from_bags([record(tmp_path, rows)])
    assert topics(made.robot()["state"]) == ["/joint_states", "/front/raw/compressed"]
    assert "/suction (std_msgs/msg/Float64)" in made.text("arm")


def test_a_draft_writes_down_what_its_bags_show(tmp_path):
    def wrapping(t):
        return (line(t) + np.array([2.6, 0, 0]) + np.pi) % (2 * np.pi) - np.pi

    rows = states(3, wrapping) + commands(3, wrapping)
    rows += [(t, "/joint_states", joints(t, [t / 50], "f")) for t in every(20, 1.5, 1)]
    arm, finger = draft(tmp_path, rows)[0]["state"]
    assert (arm["wraps"], finger["joints"], finger["max_age"]) == (["a"], ["f"], np.inf)


def test_a_bases_acceleration_is_blank_and_its_timeout_found(tmp_path):
    rows = [(t, "/odom", odometry(min(t, 1))) for t in every(20, 4)] + [(0, "/cmd_vel", twist(1))]
    keys, _ = draft(tmp_path, rows)
    [spec] = layout_of(keys).robot.action
    assert (spec.timeout, spec.blank) == (1, ["max_acceleration"])
