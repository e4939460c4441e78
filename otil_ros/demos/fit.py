"""Drafts a robot file from bags, and makes sure that it reads them."""

import math
from collections.abc import Sequence
from pathlib import Path

from otil_ros.bags.storage import Unreadable, open_bag
from otil_ros.demos.draft import RATES, Draft
from otil_ros.demos.lerobot.draft import LeRobotDraft
from otil_ros.demos.load import read_demos
from otil_ros.demos.sources import find_sources
from otil_ros.demos.survey import Survey
from otil_ros.errors import OtilError
from otil_ros.robot.file import validated
from otil_ros.robot.spec import MAX_STEPS, Robot


def draft_from_bags(paths: Sequence[str | Path]) -> Draft | LeRobotDraft:
    """The first bag gives the topics, and the longest episode of all gives the horizon."""
    failure = OtilError("a robot file is drafted from a bag; an .npz file needs none")
    for source in find_sources(paths):
        if source.kind == "lerobot":
            return LeRobotDraft(source.files[0])
        if source.kind != "bag":
            continue
        try:
            with open_bag(source.files) as bag:
                draft = Draft(Survey(bag))
        except OtilError as error:
            failure = (
                error if isinstance(error, Unreadable) else type(error)(f"{source.name}: {error}")
            )
            if isinstance(error, Unreadable) or bag.cut_off:
                continue
            break
        draft.horizon = MAX_STEPS // max(RATES)
        demos = read_demos(find_sources(paths), validated(Robot, draft.robot(), "the draft"))
        longest = max(demos.episodes, key=len)
        draft.horizon = math.ceil(len(longest) / draft.rate)
        if longest.timeline:  # In the robot's time, which may be simulated.
            draft.fit_rate(next(iter(longest.timeline.rates.values())))
        return draft
    raise failure
