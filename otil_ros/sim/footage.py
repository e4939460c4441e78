"""Keeps the images of a simulator's episodes, which an `Episode` does not."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym

from otil_ros.episodes.episode import Episode
from otil_ros.sim.rollout import Env
from otil_ros.vision.album import Album
from otil_ros.vision.frames import Frame


class Footage(gym.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: Env, topics: list[str]) -> None:
        super().__init__(env)
        self._album, self._topics = Album(), topics
        self._numbers: list[dict[str, list[int]]] = []

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._numbers.append({topic: [] for topic in self._topics})
        return super().reset(**options)

    def observation(self, observation: Any) -> Any:
        for topic, numbers in self._numbers[-1].items():
            numbers.append(self._album.numbers(self._album.reader(topic)(observation[topic]))[0])
        return observation

    def named(self, episodes: list[Episode]) -> list[Episode]:
        """The episodes that were played, in their order, as `frames` needs them."""
        return [replace(episode, name=str(at)) for at, episode in enumerate(episodes)]

    def frames(self, topic: str, episode: Episode) -> Iterator[Frame]:
        return (self._album[at] for at in self._numbers[int(episode.name)][topic][: len(episode)])
