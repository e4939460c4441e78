from dataclasses import replace

import cv2
import numpy as np
import pytest
from filmed import filmed

from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.signals.camera import IMAGE
from otil_ros.vision.frames import fill
from otil_ros.vision.watch import CameraWatch, sighting


def watched(change=lambda frame: frame, age=0.05, is_frozen=False, speed=0.0, **view):
    """The watch after half a second of frames, and the last one's keypoints."""
    view = replace(filmed().view, **view)
    watch, message, frames = CameraWatch(view), message_type(IMAGE).blank(), view.record.frames
    for at in range(6):
        fill(message, change(frames[0 if is_frozen else at]))
        set_time(message.header.stamp, 1e6 + at / 10 - age)
        keypoints = watch.hear(sighting(view, message), 1e6 + at / 10, np.array([speed * at]))
    return watch, keypoints


@pytest.mark.parametrize(
    "change",
    [lambda f: f, lambda f: (f * 0.7).astype(np.uint8), lambda f: cv2.resize(f, (640, 480))],
)
def test_other_light_or_resolution_is_no_fault(change):
    watch, keypoints = watched(change)
    assert not keypoints.fault
    assert not watch.is_moved
    assert np.allclose(keypoints.values, watched()[1].values, atol=0.004)


@pytest.mark.parametrize(
    ("how", "fault"),
    [
        ({"change": lambda frame: frame // 20}, "black"),
        ({"change": lambda frame: np.full_like(frame, 140)}, "covered"),
        ({"change": lambda frame: cv2.blur(frame[::-1], (41, 41))}, "covered"),
        ({"change": lambda frame: frame[:180]}, "proportions"),
        ({"is_frozen": True}, "frozen"),
        ({"is_frozen": True, "slack": 0.1, "speed": 0.05}, "frozen"),
        ({"age": 0.8}, "late"),
    ],
)
def test_faults(how, fault):
    assert fault in watched(**how)[1].fault


def test_a_still_simulation_and_another_clock_are_no_fault():
    assert not watched(is_frozen=True, slack=0.1)[1].fault
    assert not watched(age=9e5)[1].fault


def test_a_camera_turned_by_a_degree_is_noticed():
    watch, keypoints = watched(lambda frame: np.roll(frame, 5, axis=1))
    assert watch.is_moved or "moved" in keypoints.fault


def test_a_hidden_object_stays_where_it_was_seen():
    view = filmed().view
    read, frame = view.reader(), view.record.frames[0]
    seen, hidden = read(frame), read(np.zeros_like(frame))
    assert seen[2] > 0
    assert hidden.tolist() == [*seen[:2], *[0] * 7]
