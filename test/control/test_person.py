from types import SimpleNamespace

import numpy as np
import pytest
from robots import CARTESIAN, HANDED
from support import ARM, BASE, joint_state, layout_of

from otil_ros.control.guard import Guard
from otil_ros.control.jog import Jog, ToolJog
from otil_ros.control.leader import Leader
from otil_ros.control.person import Person
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.kinematics import Chain
from otil_ros.robot.layout import Layout

BENT = {"ur5e": [0, -1.4, 1.6, -1.8, -1.57, 0], "so101": [0, -0.3, 0.4, 1.0, 0]}


def joy(axes=(), buttons=(), size=(6, 21)):
    message = SimpleNamespace(axes=np.zeros(size[0]), buttons=np.zeros(size[1], int))
    message.axes[list(dict(axes))], message.buttons[list(buttons)] = list(dict(axes).values()), 1
    return message


@pytest.mark.parametrize("preset", BENT)
@pytest.mark.parametrize(("key", "way"), [("q", [1, 0, 0]), ("s", [0, -1, 0]), ("e", [0, 0, 1])])
def test_keys_move_the_tool_in_a_straight_line(preset, key, way):
    layout = Layout(load_robot(preset))
    chain, guard, count = Chain(layout.robot, "tool"), Guard(layout), len(BENT[preset])
    person, readings = Person(ToolJog(layout, chain)), np.zeros(len(layout.names))
    readings[layout.measured[:count]] = BENT[preset]
    guard.begin(readings, readings[layout.measured])
    start, facing = chain.transform(guard.last[:count])
    for now in np.arange(0, 0.8, 1 / layout.robot.rate):
        person.press(key, now)
        guard.aim(person.command(guard.last, readings, now), readings)
        guard.send(guard.substeps - 1, now)
        readings[layout.measured] = guard.last
    place, matrix = chain.transform(guard.last[:count])
    along = (place - start) @ way
    assert along > 0.02
    assert np.linalg.norm(place - start - along * np.array(way)) < 0.002
    assert preset == "so101" or np.abs(matrix - facing).max() < 0.01


def test_a_tap_sends_a_gripper_to_its_limit_and_outlasts_the_key():
    person, last = Person(Jog(layout_of(HANDED))), np.array([0.1, 0.2, 0.0])
    person.press("e", 0)
    assert person.is_gripping(0)
    assert (person.is_steering(1), person.is_gripping(1)) == (False, True)
    assert person.command(last, last, 1).tolist() == [0.1, 0.2, 0.8]
    assert not person.is_gripping(3)


@pytest.mark.parametrize(("size", "enable", "right"), [((6, 21), 9, 2), ((8, 11), 4, 3)])
def test_a_gamepad_drives_only_under_its_dead_mans_button(size, enable, right):
    person, rest = Person(Jog(layout_of(BASE))), np.zeros(2)

    def asks(axes, buttons, now):
        person.gamepad.hear(joy(axes, buttons, size), now)
        return person.command(rest, rest, now).tolist()

    assert asks({1: 1}, [], 0) == asks({1: 1}, [enable], 0.05) == [0, 0]  # Not from rest.
    assert asks({1: 0.05, 5: 1}, [enable], 0.1) == [0, 0]
    assert asks({1: 1, right: -1}, [enable], 0.15) == [0.25, -0.5]
    assert asks({0: 1}, [enable], 0.2) == [0, 0.5]
    assert not person.is_steering(0.5)  # It fell silent, and comes back pushed.
    assert asks({1: 1}, [enable], 0.5) == [0, 0]


def test_a_gamepads_sticks_and_buttons_for_an_arm():
    pad = Person(Jog(layout_of(CARTESIAN))).gamepad
    assert [pad.hear(joy(buttons=[9, 6]), 0) for _ in range(2)] == [["1"], []]
    pad.hear(joy({0: -1, 3: 1}, [9, 11]), 0)
    assert pad.direction(0).tolist() == [0, -1, 1, 0, 1, 0]
    with pytest.raises(OtilError, match="game_controller_node"):
        pad.hear(joy(size=(3, 2)), 0)
    assert not pad.is_held(0)


def led(relative):
    """A person, and a function that moves the leader's shoulder to a place and reports."""
    layout = layout_of(ARM)
    person, readings = Person(Jog(layout), Leader(layout, relative)), np.array([0.5, 1.0])

    def move(shoulder, now):
        return person.leader.hear(joint_state(shoulder=shoulder, elbow=1.0), readings, now)

    return person, move, lambda now: person.command(readings[::-1], readings, now).tolist()


def test_a_leader_is_copied_only_once_it_is_near_and_not_after_a_stop():
    person, move, command = led(relative=False)
    assert [move(-1, 0), move(-0.5, 0.1)] == [None, "raise the leader's shoulder to match"]
    assert not person.is_steering(0.1)
    move(0.4, 0.2)
    move(0.9, 0.3)
    assert command(0.3) == [1.0, 0.9]
    assert not person.is_steering(0.6)
    person.press(" ", 0.3)
    for now, shoulder in zip(np.arange(0.4, 1.8, 0.1), [0.6] + [0.5] * 13, strict=True):
        move(shoulder, now)
        assert not person.is_steering(now)
    move(0.6, 1.8)
    assert person.is_steering(1.8)


def test_a_leader_takes_over_from_where_the_robot_is_until_it_rests():
    person, move, command = led(relative=True)
    for now, noise in zip(np.arange(0, 1, 0.1), np.tile([0.01, -0.01], 5), strict=True):
        move(-1 + noise, now)
    assert not person.is_steering(0.9)
    move(-0.89, 1)
    assert command(1) == pytest.approx([1.0, 0.6])
    for now in np.arange(1.1, 2.15, 0.1):
        move(-0.89, now)
    assert not person.is_steering(2.1)
