"""Fits an encoder to demos. The same demos give the same encoder."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import StateSpec
from otil_ros.vision.album import Album
from otil_ros.vision.binding import cameras, columns
from otil_ros.vision.detector import from_pixels
from otil_ros.vision.discovery import Candidate, Search
from otil_ros.vision.encoder import Encoder, Record, View
from otil_ros.vision.frames import Frame, to_jpeg
from otil_ros.vision.relevance import Samples
from otil_ros.vision.scene import Scene

MAX_DEMOS, SAMPLES = 12, 360  # The demos that are looked at, and the frames of each camera.
SHOWN = 24


def fit_encoder(
    layout: Layout, album: Album, states: Sequence[Floats], actions: Sequence[Floats]
) -> Encoder:
    """`states` and `actions` are each demo's, as they were read with `album`."""
    states, actions = states[:MAX_DEMOS], actions[:MAX_DEMOS]
    whole = np.vstack(states)
    demos = np.repeat(np.arange(len(states)), [len(each) for each in states])
    phases = np.concatenate([np.linspace(0, 1, len(each)) for each in states])
    spread = np.linspace(0, 1, SAMPLES // len(states))
    spans = [np.flatnonzero(demos == demo) for demo in range(len(states))]
    rows = np.unique([span[0] + np.rint(spread * (len(span) - 1)).astype(int) for span in spans])

    specs = {spec.key: spec for spec in layout.robot.state if spec.key in cameras(layout)}
    numbers = {key: album.numbers(whole[:, columns(layout, key)[0]]) for key in specs}
    for key in specs:
        whole[:, columns(layout, key)] = 0
    poses = whole[:, [each.is_pose for each in layout.state_coordinates]]
    poses = poses if poses.size else np.column_stack([np.vstack(actions), phases])
    samples = Samples(demos[rows], phases[rows], poses[rows])

    frames = {key: [album[number] for number in numbers[key][rows]] for key in specs}
    for key, each in frames.items():
        if len({frame.shape for frame in each}) > 1:
            raise OtilError(f"the images on {key} change their proportions within the demos")
    searches = {key: Search(frames[key], samples, spec.backbone) for key, spec in specs.items()}
    found, notes = _choose(specs, searches, album)
    views = {}
    for key, search in searches.items():
        detectors = [search.detector(each) for each in found[key]]
        view = View(
            int(columns(layout, key)[0]),
            frames[key][0].shape[:2],
            _slack(frames[key], numbers[key][rows], samples),
            detectors,
            Scene.of(frames[key][:: max(len(rows) // 50, 1)]),
            _record(frames[key], rows),
            search.backbone if any(len(each.identity) for each in detectors) else None,
        )
        keypoints = np.array([view.locate(frame) for frame in frames[key]])
        if not specs[key].look_at:  # One that flickers would mislead the reward and the policy.
            tracks = keypoints.reshape(len(rows), -1, 3).transpose(1, 0, 2)
            steady = [d for d, t in zip(detectors, tracks, strict=False) if samples.is_steady(t)]
            if 0 < len(steady) < len(detectors):
                view = replace(view, detectors=steady)
                keypoints = np.array([view.locate(frame) for frame in frames[key]])
        views[key] = replace(view, record=replace(view.record, keypoints=keypoints))
        if not len(view.scene.edges):
            notes.append(f"{key}: nothing stays put in its picture, so a shift will go unnoticed")
    return Encoder(views, whole.astype(np.float32).astype(np.float64), demos, notes)


def _choose(
    specs: dict[str, StateSpec], searches: dict[str, Search], album: Album
) -> tuple[dict[str, list[Candidate]], list[str]]:
    found = {
        key: _pointed(specs[key], search, album.sizes[key]) or search.objects()
        for key, search in searches.items()
    }
    colours = {key: [searches[key].palette[c.colours[0]] for c in found[key]] for key in specs}
    notes = []
    for key, search in searches.items():
        if not specs[key].look_at:
            others = [colour for other in specs if other != key for colour in colours[other]]
            found[key] = search.like(others, found[key])
        if not found[key]:
            found[key] = search.landmarks()
            what = "follows what stands out" if found[key] else "gives no keypoint"
            notes.append(
                f"{key}: nothing that the robot moves or goes to was found, so it {what}; "
                "see the picture from `otil inspect`, and point at the object with `look_at`"
            )
    return found, notes


def _pointed(spec: StateSpec, search: Search, size: tuple[int, int]) -> list[Candidate]:
    found = []
    for column, row in spec.look_at or []:
        try:
            if column >= size[0] or row >= size[1]:
                raise OtilError(f"the image has {size[0]} x {size[1]} pixels")
            found.append(search.at(*from_pixels(column, row, size[::-1])))
        except OtilError as error:
            raise OtilError(f"{spec.topic}: look_at [{column:g}, {row:g}]: {error}") from error
    return found


def _slack(frames: list[Frame], numbers: Indices, samples: Samples) -> float:
    """A simulated camera with no noise repeats its picture whenever nothing in it moves."""
    moves = [
        np.abs(samples.poses[at] - samples.poses[at - 1]).max()
        for at in range(1, len(frames))
        if numbers[at] != numbers[at - 1] and np.array_equal(frames[at], frames[at - 1])
    ]
    return 0.05 + 3 * float(np.median(moves)) if moves else 0.0


def _record(frames: list[Frame], rows: Indices) -> Record:
    # Steps of the golden ratio spread the kept frames over the demos and over their phases.
    shown = np.unique((np.arange(SHOWN) * 0.618034 % 1 * len(frames)).astype(np.intp))
    jpegs = [to_jpeg(frames[at], 91) for at in shown]
    return Record(rows, np.empty(0), shown, np.concatenate(jpegs), np.cumsum(list(map(len, jpegs))))
