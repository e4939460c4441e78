"""The episodes of a LeRobot data set, at a robot's rate and in its units."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.lerobot.dataset import ACTION, SCENE, STATE, DataSet
from otil_ros.demos.lerobot.mapping import Mapping
from otil_ros.demos.rest import trimmed
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import MAX_STEPS, Robot
from otil_ros.vision.binding import cameras


def read_lerobot(root: Path, robot: Robot | None) -> Iterator[tuple[Episode, Layout | None]]:
    """With no robot, as for a Gymnasium task, each frame is a step and no number is changed."""
    dataset = DataSet(root)
    if robot is None:
        yield from ((episode, None) for episode in _unchanged(dataset))
        return
    mapping = Mapping(dataset, Layout(robot))
    notes = mapping.notes
    if (found := len(dataset.episodes)) != (listed := dataset.info.get("total_episodes", found)):
        notes.append(f"the data set lists {listed} episodes, and its files hold {found}")
    frames = None
    if mapping.cameras:
        from otil_ros.demos.lerobot.video import Videos  # OpenCV is slow to import.

        frames = Videos(dataset)
    for number, rows in dataset.episodes.items():
        layout = Layout(robot) if frames else mapping.layout  # An encoder follows one episode.
        readings = mapping.readings(rows)
        stride = dataset.fps / robot.rate
        steps = max(int(len(readings) / stride + 1e-6), 1)
        if steps > MAX_STEPS:
            raise OtilError(f"{root}: episode {number} has over {MAX_STEPS:,} steps")
        ticks = np.minimum(np.arange(steps + 1) * stride, len(readings) - 1)
        states = _between(np.array([layout.state_of(row) for row in readings]), ticks)
        for topic, camera in cameras(layout).items():
            assert frames
            seen = frames.frames(mapping.cameras[topic], number, (ticks + 1e-6).astype(np.intp))
            own = [each.topic == topic for each in layout.state_coordinates]
            states[:, own] = [camera.read(frame)[1] for frame in seen]
        actions = _commands(readings[:, layout.sensed :], steps, stride, layout)
        episode = Episode(states[:-1], actions, states[1:], name=f"{root}[{number}]")
        kept, trimming = trimmed(episode, layout)
        yield replace(episode[kept], notes=(*notes, *trimming)), layout
        notes = []


def _between(rows: Floats, places: Floats) -> Floats:
    """Rows at places that need not be whole. Holding the last would make smooth motion stutter."""
    places = np.clip(places, 0, len(rows) - 1)
    before = places.astype(np.intp)
    after = np.minimum(before + 1, len(rows) - 1)
    return np.asarray(rows[before] + (places - before)[:, None] * (rows[after] - rows[before]))


def _commands(commands: Floats, steps: int, stride: float, layout: Layout) -> Floats:
    """A frame's action lasts until the next frame, and a step takes the one at its end."""
    ends = np.arange(1, steps + 1) * stride - 1
    held = _between(commands, np.ceil(ends - 1e-6))
    is_smooth = layout.is_position & [bool(each.joint) for each in layout.action_coordinates]
    return np.where(is_smooth, _between(commands, ends), held)


def _unchanged(dataset: DataSet) -> Iterator[Episode]:
    if not (sensed := dataset.of(STATE) + dataset.of(SCENE)):
        raise OtilError(f"{dataset.root} has no {STATE}: give --robot, to say what to read")
    states, actions = dataset.matrix(sensed), dataset.matrix(dataset.of(ACTION))
    for number, rows in dataset.episodes.items():
        after = np.vstack([states[rows][1:], states[rows][-1:]])
        yield Episode(states[rows], actions[rows], after, name=f"{dataset.root}[{number}]")
