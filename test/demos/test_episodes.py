"""Several episodes in one bag."""

import numpy as np
import pytest
from support import ARM, arm_messages, joint_state, layout_of, ramp, variant, write_bag

from otil_ros.demos.load import load_demos
from otil_ros.robot.messages import message_type


def read(folder, messages, **keys):
    return load_demos([write_bag(folder, messages)], layout_of(variant(ARM, **keys)).robot)


def there_and_back(seconds):
    """Every 9 s: a rest, the ramp, a rest, and a quick way back."""
    seconds %= 9
    return ramp(seconds - 3) if seconds < 7 else ramp(1 - (seconds - 7) * 2)


def test_attempts_are_parted_at_their_rests_and_the_ways_back_left_out(tmp_path):
    demos = read(tmp_path, arm_messages(24, there_and_back))
    assert [len(episode) for episode in demos.episodes] == [21] * 3
    assert [episode.timeline.start for episode in demos.episodes] == pytest.approx([3, 12, 21])
    assert "2 way(s) back" in demos.notes[1]


def test_one_motion_with_pauses_stays_one_demo_unless_the_file_says_otherwise(tmp_path):
    messages = arm_messages(9, lambda t: (sum(ramp(t - start)[0] for start in (0, 4, 8)) / 3, 0))
    assert len(read(tmp_path, messages).episodes) == 1
    assert len(read(tmp_path, messages, episodes={"rest": 2}).episodes) == 3


def test_a_paused_recording_and_a_reset_clock_each_end_an_episode(tmp_path):
    paused = [(start + t, *rest) for start in (0, 60) for t, *rest in arm_messages(1)]
    assert [len(episode) for episode in read(tmp_path, paused).episodes] == [
        pytest.approx(22, abs=3)
    ] * 2
    rewound = [
        (start + 4 * t / 100, "joint_states", joint_state(5 + t / 100, shoulder=t / 100, elbow=0))
        for start in (0, 4.04)
        for t in range(101)
    ]
    demos = load_demos([write_bag(tmp_path, rewound)], layout_of(ARM | {"action": []}).robot)
    assert [len(episode) for episode in demos.episodes] == [pytest.approx(22, abs=3)] * 2
    assert all((episode.next_states >= episode.states).all() for episode in demos.episodes)


def test_a_marker_topic_says_where_the_episodes_are(tmp_path):
    flag = type(message_type("std_msgs/msg/Bool").blank())
    marks = [
        (t, "/demo", flag(on)) for t, on in ((0.99, True), (1.2, True), (1.49, False), (2.49, True))
    ]
    demos = read(
        tmp_path, arm_messages(3, lambda t: (t / 4, 0)) + marks, episodes={"marker": "demo"}
    )
    assert [(len(e), e.states[0, 0]) for e in demos.episodes] == [(10, 0.25), (10, 0.625)]


def test_idle_time_is_found_under_sensor_noise(tmp_path):
    rng = np.random.default_rng(0)
    messages = [
        (t / 100, "joint_states", joint_state(shoulder=ramp(t / 100 - 3)[0] + a, elbow=b))
        for t, (a, b) in enumerate(rng.normal(0, 0.002, (700, 2)))
    ]
    [episode] = load_demos(
        [write_bag(tmp_path, messages)], layout_of(ARM | {"action": []}).robot
    ).episodes
    assert len(episode) == pytest.approx(20, abs=2)
