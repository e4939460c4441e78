"""Finds, in one camera's frames of the demos, the objects that the task is about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.errors import OtilError
from otil_ros.robot.signals.camera import KEYPOINTS
from otil_ros.vision.backbone import DEFAULT, Backbone
from otil_ros.vision.colours import NONE, RADIUS, classes, codes, is_shade, palette
from otil_ros.vision.detector import SPECK, Blob, Detector, blobs, describe, to_pixels
from otil_ros.vision.frames import Frame
from otil_ros.vision.identity import learn_identity
from otil_ros.vision.relevance import Samples

LARGEST = 0.25  # The share of the mean frame over which a colour is the background's.
RIVALLED = 0.15  # The share of frames with a look-alike over which colour is not enough.
SMALLEST = 0.3  # Of an object's usual size, under which it counts as hidden.


@dataclass(frozen=True)
class Candidate:
    colours: list[int]
    allowed: Mask
    found: list[list[Blob]]
    track: Floats
    identity: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def least(self) -> float:
        sizes = self.track[self.track[:, 2] > 0, 2]
        return max(SMALLEST * float(np.quantile(sizes, 0.25)), SPECK) if len(sizes) else SPECK

    @property
    def rivalry(self) -> float:
        """The share of frames with more than one blob that could be the object."""
        least = 1.5 * self.least
        return float(np.mean([len(each) > 1 and each[1].size > least for each in self.found]))


class Search:
    """`backbone` names the network to use throughout. With None, one is used only if needed."""

    def __init__(self, frames: Sequence[Frame], samples: Samples, backbone: str | None) -> None:
        self._frames, self._samples, self._name = frames, samples, backbone
        self.palette = palette(frames[:: max(len(frames) // 100, 1)])
        self._table = classes(self.palette)
        self._labels = np.array([self._table.take(codes(frame)) for frame in frames])

    @cached_property
    def backbone(self) -> Backbone:
        return Backbone.named(self._name or DEFAULT)

    @cached_property
    def _candidates(self) -> list[Candidate]:
        coarse = np.ascontiguousarray(self._labels[:, ::2, ::2])
        shares = np.bincount(coarse[::4].ravel(), minlength=NONE + 1) / coarse[::4].size
        rare = np.flatnonzero(shares[: len(self.palette)] < LARGEST).tolist()
        return [self._candidate([colour], coarse) for colour in rare]

    def objects(self) -> list[Candidate]:
        """What the robot moves or goes to."""
        found = self._relevant(self._solid)
        if not found:  # A look-alike may have confused its track.
            pairs = [each for each in self._solid if self._has_twin(each)]
            found = self._relevant([one for each in pairs for one in self._apart(each)])
        return self._distinct(found or self._relevant(self._candidates)[:1])

    def like(self, colours: Sequence[Floats], chosen: list[Candidate]) -> list[Candidate]:
        """`chosen`, and what has the colour of an object that another camera follows."""
        for colour in colours:
            distances = [np.linalg.norm(self.palette[c.colours[0]] - colour) for c in self._steady]
            if distances and min(distances) < 1.5 * RADIUS:
                chosen = self._distinct([self._steady[int(np.argmin(distances))]], chosen)
        return chosen

    def landmarks(self) -> list[Candidate]:
        """Single things that move through the picture, as they do for a camera on a base."""

        def spread(each: Candidate) -> float:
            is_seen = each.track[:, 2] > 0
            return float(each.track[is_seen].std(axis=0).max())

        single = [c for c in self._steady if c.rivalry < RIVALLED and spread(c) > 0.01]
        return self._distinct(sorted(single, key=lambda each: -np.mean(each.track[:, 2] > 0)))

    def at(self, x: float, y: float) -> Candidate:
        """The object at a place in the first frame, in image widths from the centre."""
        column, row = (round(each) for each in to_pixels(x, y, self._labels.shape[1:]))
        around = self._labels[0, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        colour = int(np.bincount(around.ravel()).argmax())
        if colour == NONE or np.mean(self._labels[::8] == colour) > LARGEST:
            raise OtilError("nothing there stands out from the background")
        found = self._candidate([colour], self._labels)
        if not found.allowed[row, column]:
            found = self._candidate([colour], self._labels, may_stay=True)
        if not found.found[0]:
            raise OtilError("what is there is too small to follow")
        seed = int(np.argmin([blob.distance(Blob(x, y, 0)) for blob in found.found[0]]))
        if seed or self._name or found.rivalry > RIVALLED:
            return self._apart(found)[seed]
        return self._whole(found) if found.allowed.mean() < 1 else found

    def detector(self, found: Candidate) -> Detector:
        starts = [span[found.track[span, 2] > 0][:1] for span in self._samples.spans]
        usual = np.median(found.track[np.concatenate(starts), :2], axis=0)
        table = np.isin(self._table, found.colours)
        return Detector(table, found.allowed, found.least, usual, found.identity)

    @cached_property
    def _solid(self) -> list[Candidate]:
        return [each for each in self._candidates if not self._is_shadow(each)]

    @cached_property
    def _steady(self) -> list[Candidate]:
        return [each for each in self._solid if self._samples.is_steady(each.track)]

    def _has_twin(self, each: Candidate) -> bool:
        """Whether its blobs are few and always there, as things are and a texture is not."""
        counts = [len(found) for found in each.found]
        return each.rivalry > RIVALLED and counts[0] > 1 and float(np.median(counts)) <= 3

    @cached_property
    def _usual(self) -> Frame:
        frames = np.array([each[::2, ::2] for each in self._frames[:: len(self._frames) // 25 + 1]])
        return np.asarray(np.median(frames, axis=0), np.uint8)

    def _is_shadow(self, each: Candidate) -> bool:
        verdicts = []
        for frame, labels in zip(self._frames[::15], self._labels[::15], strict=True):
            mask = (labels[::2, ::2] == each.colours[0]) & each.allowed
            verdicts.append(is_shade((frame[::2, ::2][mask] + 20.0) / (self._usual[mask] + 20.0)))
        return bool(np.concatenate([*verdicts, [True]]).mean() > 0.6)

    def _relevant(self, candidates: list[Candidate]) -> list[Candidate]:
        """The surest first. A track that may leap between look-alikes must show both signs."""
        scored = []
        for each in candidates:
            if self._samples.is_steady(each.track):
                pull, is_moved = self._samples.pull(each.track), self._samples.is_moved(each.track)
                is_single = each.rivalry < RIVALLED or len(each.identity)
                if (any if is_single else all)([pull > 1, is_moved]):
                    scored.append((pull + is_moved, each))
        best = max((score for score, _ in scored), default=0)
        scored.sort(key=lambda pair: -pair[0])
        return [each for score, each in scored if score >= min(best / 2, 1.5)]

    def _distinct(self, more: list[Candidate], chosen: Sequence[Candidate] = ()) -> list[Candidate]:
        kept = list(chosen)
        for each in more:
            if len(kept) < KEYPOINTS and not any(_is_same(each, other) for other in kept):
                kept.append(self._refined(each))
        return kept

    def _refined(self, rough: Candidate) -> Candidate:
        """At full size, with all its colours, and told from its look-alikes."""
        whole = self._whole(rough)
        if not (self._name or len(rough.identity) or whole.rivalry > RIVALLED):
            return whole
        apart = self._apart(whole)
        return (self._relevant(apart) or apart or [whole])[0]

    def _whole(self, part: Candidate) -> Candidate:
        """Add the colours that go wherever it goes: its shaded side, or its pattern."""
        own = [each.colours[0] for each in self._solid if _is_part(each, part)]
        tints = 1 - self.palette[:, :3] + 0.01
        tints /= np.linalg.norm(tints, axis=1, keepdims=True)
        tones = np.flatnonzero(tints @ tints[part.colours[0]] > 0.98)
        is_tone, (joined, counts) = np.isin(np.arange(NONE + 1), tones), np.zeros((2, NONE + 1))
        for labels in self._labels[::6]:
            patches = cv2.connectedComponents(is_tone[labels].view(np.uint8))[1]
            is_joined = np.isin(patches, patches[labels == part.colours[0]])
            counts += np.bincount(labels.ravel(), minlength=NONE + 1)
            joined += np.bincount(labels[is_joined], minlength=NONE + 1)
        is_own = (joined > 0.6 * counts) & (counts < 8 * counts[part.colours[0]])
        colours = [*part.colours, *own, *tones[is_own[tones]].tolist()]
        return self._candidate(list(dict.fromkeys(colours)), self._labels)

    def _candidate(
        self, colours: list[int], labels: np.ndarray, may_stay: bool = False
    ) -> Candidate:
        masks = labels == colours[0]
        for colour in colours[1:]:
            masks |= labels == colour
        spans = self._samples.spans
        # What has the colour at both ends of most demos, and for much between, is the scene's.
        parts = ([span[0] for span in spans], [span[-1] for span in spans], slice(None, None, 5))
        stays = np.all([masks[part].mean(axis=0) > 0.4 for part in parts], axis=0) & (not may_stay)
        side = 2 * round(0.01 * labels.shape[2]) + 1
        allowed = cv2.dilate(stays.view(np.uint8), np.ones((side, side), np.uint8)) == 0
        found = [blobs(mask & allowed) for mask in masks]
        track = np.array([each[0] if each else (0, 0, 0) for each in found], np.float64)
        return Candidate(colours, allowed, found, track)

    def _apart(self, mixed: Candidate) -> list[Candidate]:
        """A candidate for each blob of the first frame."""
        found, spans = mixed.found, self._samples.spans
        looks = [
            np.array([describe(self.backbone, frame, blob) for blob in each])
            for frame, each in zip(self._frames, found, strict=True)
        ]
        apart = []
        for seed in range(len(found[0])):
            weights, track = learn_identity(found, looks, spans, seed), np.zeros_like(mixed.track)
            for at, each in enumerate(looks):
                if len(each) and (scores := each @ weights).max() > 0:
                    track[at] = found[at][scores.argmax()]
            apart.append(replace(mixed, track=track, identity=weights))
        return apart


def _is_same(one: Candidate, other: Candidate) -> bool:
    both = (one.track[:, 2] > 0) & (other.track[:, 2] > 0)
    distances = np.linalg.norm((one.track - other.track)[both, :2], axis=1)
    return bool(both.any() and np.mean(distances < (one.track + other.track)[both, 2] / 2) > 0.8)


def _is_part(part: Candidate, whole: Candidate) -> bool:
    """Whether it is mostly there, beside the other, and moves as that does."""
    both = (part.track[:, 2] > 0) & (whole.track[:, 2] > 0)
    if both.sum() <= 0.6 * np.count_nonzero(whole.track[:, 2]):
        return False
    ours, theirs = part.track[both], whole.track[both]
    if np.median(ours[:, 2] / theirs[:, 2]) < 0.4:  # A fringe, where colours blend.
        return False
    distances = np.linalg.norm((ours - theirs)[:, :2], axis=1)
    is_beside = np.mean(distances < 0.9 * (ours + theirs)[:, 2]) > 0.9
    return bool(
        is_beside
        and (ours - theirs)[:, :2].std(axis=0).max() < 0.5 * theirs[:, :2].std(axis=0).max()
    )
