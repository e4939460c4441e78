"""Fits the encoder of a robot that has cameras, in a first reading of its demos."""

from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice

from otil_ros.episodes.episode import Episode
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot
from otil_ros.vision.binding import needs_encoder, with_encoder


def with_fitted_encoder(robot: Robot, read: Callable[[Robot], Iterable[Episode]]) -> Robot:
    """`read` gives the demos' episodes, for a robot. One that has an encoder keeps it."""
    if not needs_encoder(robot):
        return robot
    from otil_ros.vision.album import Album
    from otil_ros.vision.fitting import MAX_DEMOS, fit_encoder
    from otil_ros.vision.frames import WORK_WIDTH

    with closing(Album(WORK_WIDTH)) as album:
        browsing = with_encoder(robot, album)
        if not (episodes := list(islice(read(browsing), MAX_DEMOS))):
            return robot
        if not album.sizes:  # Arrays that hold keypoints, and no image.
            return robot
        states, actions = [e.states for e in episodes], [e.actions for e in episodes]
        return with_encoder(robot, fit_encoder(Layout(browsing), album, states, actions))
