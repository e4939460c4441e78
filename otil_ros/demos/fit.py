"""Drafts a robot file from bags, and makes sure that it reads them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from otil_ros.bags.storage import Unreadable, open_bag
from otil_ros.demos.draft import RATES, Draft
from otil_ros.demos.lerobot.draft import LeRobotDraft
from otil_ros.demos.load import read_demos
from otil_ros.demos.sources import Source, find_sources
from otil_ros.demos.survey import Survey
from otil_ros.errors import OtilError
from otil_ros.robot.file import validated
from otil_ros.robot.spec import MAX_STEPS, Robot

DRAFTED = 3  # Of so many bags, the one that shows the most gives the topics.


def draft_from_bags(paths: Sequence[str | Path]) -> Draft | LeRobotDraft:
    """The fullest bag gives the topics, and the longest episode of all gives the horizon."""
    sources = find_sources(paths)
    if sources[0].kind == "lerobot":
        return LeRobotDraft(sources[0].files[0])
    failure = OtilError("a robot file is drafted from a bag; an .npz file needs none")
    drafts = []
    bags = [source for source in sources if source.kind == "bag"]
    for source in sorted(bags, key=_topics, reverse=True):
        try:
            with open_bag(source.files) as bag:
                drafts.append(Draft(Survey(bag)))
        except OtilError as error:
            failure = (
                error if isinstance(error, Unreadable) else type(error)(f"{source.name}: {error}")
            )
        # A take in which little moves cannot show the order of an array.
        if len(drafts) == DRAFTED or (drafts and not _unknowns(drafts[-1])):
            break
    if not drafts:
        raise failure
    draft = min(drafts, key=lambda each: (-len(each.action), _unknowns(each)))
    draft.horizon = MAX_STEPS // max(RATES)
    demos = read_demos(sources, validated(Robot, draft.robot(), "the draft"))
    assert demos.layout
    longest = max(demos.episodes, key=len)
    draft.horizon = math.ceil(len(longest) / draft.rate)
    if longest.timeline:  # In the robot's time, which may be simulated.
        draft.fit_rate(next(iter(longest.timeline.rates.values())))
    draft.learn(demos.layout, demos.findings)
    return draft


def _topics(source: Source) -> int:
    with suppress(Unreadable), open_bag(source.files) as bag:
        return sum(bool(len(topic.times)) for topic in bag.topics.values())
    return 0


def _unknowns(draft: Draft) -> int:
    return sum("size" in entry.keys for entry in draft.action)
