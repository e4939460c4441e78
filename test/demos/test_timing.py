"""Steps are placed by the best clock that a bag has."""

import numpy as np
import pytest
from recordings import (
    COMMAND,
    POSE,
    commands,
    error,
    every,
    joints,
    line,
    load,
    number,
    pose,
    record,
    robot,
    states,
)
from support import JOINT_STATE, array

from otil_ros.bags import stamps


def bursts(rows, seconds):
    return [(np.ceil(t / seconds + 1e-9) * seconds + t * 1e-5, *rest) for t, *rest in rows]


def stalled(rows, start, end):
    return [(end + (t - end) * 1e-3 if start < t < end else t, *rest) for t, *rest in rows]


ROWS = states(4) + commands(4)
KINDS = {
    "states in bursts": (bursts(states(4), 0.3) + commands(4), {}),
    "all in bursts": (bursts(ROWS, 0.15), {}),
    "a stall": (stalled(ROWS, 1, 2.5), {}),
    "a backlog at the start": (stalled(ROWS, -1, 1), {}),
    "a step back": (ROWS, {"clock": lambda t: t - 0.805 * (t > 2)}),
    "a step back, sorted": (ROWS, {"clock": lambda t: t - 0.805 * (t > 2), "is_sorted": True}),
    "a long step back": (ROWS, {"clock": lambda t: t - 30 * (t > 2), "is_sorted": True}),
    "a step forward": (ROWS, {"clock": lambda t: t + 10 * (t > 2.01)}),
    "a slow simulator": (ROWS, {"clock": lambda t: 3 * t + np.sin(t)}),
    "a fast simulator": (ROWS, {"clock": lambda t: t / 4}),
    "a latched state": ([(-0.5, "/joint_states", joints(-10, [3, 3, 3])), *ROWS], {}),
    "a stray stamp": ([(1.01, "/joint_states", joints(-10, line(1.01))), *ROWS], {}),
    "a small step of the robot's clock": (
        [(t, "/joint_states", joints(t + 0.5 * (t > 2), line(t))) for t in every(50, 4)]
        + commands(4),
        {},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_motion_is_recovered(tmp_path, kind):
    rows, options = KINDS[kind]
    [episode] = load(record(tmp_path, rows, **options)).episodes
    assert len(episode) == 80
    assert error(episode) < 0.021
    assert not [note for note in episode.notes if "hole" in note or "left out" in note]


def test_a_long_bag_is_timed_by_some_of_its_stamps(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "CLOSE_LOOK", 25)
    rows = [row for row in bursts(states(4), 0.15) if not 2 < row[0] < 2.2]
    [episode] = load(record(tmp_path, rows + commands(4))).episodes
    assert error(episode[:39]) < 0.021
    assert error(episode[45:], start=2.25) < 0.021


def test_a_step_back_is_undone_with_no_stamps_at_all(tmp_path):
    rows = [(t, "/joint_states", joints(-(10**9), line(t))) for t in every(50, 4)] + commands(4)
    [episode] = load(record(tmp_path, rows, lambda t: t - (t > 2))).episodes
    assert (len(episode), error(episode)) == (80, pytest.approx(0, abs=0.021))
    assert "stepped back by 1.00 s" in episode.notes[0]


def test_a_slow_uneven_topic_has_no_holes(tmp_path):
    rng = np.random.default_rng(0)
    times = every(6, 4) + rng.uniform(0, 0.12, 25)
    slow = {"topic": "/cube", "type": POSE, "fields": ["pose.position.x"]}
    rows = ROWS + [(t, "/cube", pose(-(10**9), t)) for t in times]
    [episode] = load(record(tmp_path, rows), robot([slow])).episodes
    assert len(episode) >= 77
    assert not [note for note in episode.notes if "hole" in note]


def test_a_real_hole_is_reported_and_has_no_frozen_steps(tmp_path):
    rows = [row for row in states(4) if not 1 < row[0] < 2] + commands(4)
    [episode] = load(record(tmp_path, rows)).episodes
    assert len(episode) == 60
    assert (episode.next_states - episode.states)[:, 0].min() > 0.015
    assert episode.notes == ("a hole in the state from 1.0 s to 2.0 s: no step spans it",)


@pytest.mark.parametrize("seed", range(25))
def test_a_known_motion_loads_as_that_motion_however_it_was_recorded(tmp_path, seed):
    rng = np.random.default_rng(seed)
    phases, grasp = rng.uniform(0, 6, 3), rng.uniform(1.2, 2)

    def motion(t):
        return line(t) + 0.1 * np.sin(2 * t + phases)

    def finger(t):
        return 0.04 * np.clip(1 - (t - grasp) / 0.5, 0, 1)

    def sent(hz, start=0.0, end=3.0):
        return np.arange(start + rng.uniform(0, 1 / hz), end, 1 / hz)

    def delivered(topic, times, make):
        """Late by a random time, in bursts or not, and stamped by a clock of its own."""
        offset = rng.choice([0, rng.uniform(-500, 500)])
        late = np.maximum.accumulate(times + rng.exponential(rng.uniform(0, 0.008), len(times)))
        rows = [(at, topic, make(t, t + offset)) for at, t in zip(late, times, strict=True)]
        return bursts(rows, rng.uniform(0.05, 0.3)) if rng.random() < 0.4 else rows

    hz, command_hz = rng.uniform(30, 120, 2)
    start = rng.choice([0, rng.uniform(0.2, 0.6)])
    rows = delivered("/joint_states", sent(hz, start), lambda t, s: joints(s, motion(t)))
    rows += delivered("/commands", sent(command_hz), lambda t, _: array(*motion(t)))
    rows += [
        (t, "/finger", joints(t, [finger(t)], "f")) for t in every(20, grasp + 0.55, grasp - 0.05)
    ]
    rows += [(rng.uniform(0, 1), "/goal", pose(-rng.uniform(0, 99), 0.7))]
    rows += [(grasp, "/suction", number(1))]
    keys = robot(
        [
            {"topic": "/finger", "type": JOINT_STATE, "joints": ["f"]},
            {"topic": "/goal", "type": POSE, "fields": ["pose.position.x"]},
        ],
        [
            COMMAND,
            {"topic": "/suction", "type": "std_msgs/Float64", "fields": "data", "mode": "position"},
        ],
    )
    [episode] = load(record(tmp_path, rows), keys).episodes

    first = min(
        np.arange(0, 1, 0.002), key=lambda t: np.abs(motion(t) - episode.states[0, :3]).sum()
    )
    ticks = first + np.arange(1, len(episode) + 1) / 20
    assert first == pytest.approx(start, abs=0.04)
    assert ticks[-1] > 2.88
    assert error(episode, motion, first) < 0.7 * 0.075  # The top speed, for a step and a half.
    assert episode.next_states[:, 3] == pytest.approx([finger(t) for t in ticks], abs=0.008)
    assert set(episode.states[:, 4]) == {0.7}
    assert ticks[episode.actions[:, 3].argmax()] == pytest.approx(grasp, abs=0.09)
    assert not start or any("first" in note and "left out" in note for note in episode.notes)
