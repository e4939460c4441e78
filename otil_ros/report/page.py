"""A run's report: one HTML file that needs nothing else."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError, explain
from otil_ros.learning.learner import Learner
from otil_ros.report import charts
from otil_ros.report.failures import Corridor
from otil_ros.report.quantities import quantities
from otil_ros.report.starts import starts_of, suggested, varied
from otil_ros.report.style import contact_sheets, demo_names, time_axis
from otil_ros.report.videos import videos
from otil_ros.rewards.compare import demo_distances
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import RobotTarget, Target
from otil_ros.vision.binding import encoder_of

MOST_DEMOS = 100  # That failures are compared with.
TRIES = 10
VIDEOS = "OTIL_VIDEOS"


def page(learner: Learner, target: Target, is_whole: bool = True) -> str:
    """Unless it `is_whole`, it is quick: nothing is simulated or rendered for it."""
    is_whole = is_whole and os.environ.get(VIDEOS) != "0"
    report, about = _Report(learner, target, is_whole), learner.run.about
    sections = {
        "": report.verdicts(),
        "The policy beside a demo": report.videos(),
        "Where the failures part from the demos": report.partings(),
        "Where to record more": report.starts(),
        "What the policy sees": report.cameras(),
        "Training": report.curves(),
        "The simulator beside the demos": report.fit(),
        "Settings": report.settings(),
    }
    template = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    name = about.get("env") or about["robot"]["name"]
    return template.substitute(
        title=escape(f"{name}: {about['algo']}, {learner.taken:,} steps"),
        sections="\n".join(
            f"<h2>{title}</h2>" * bool(title) + body for title, body in sections.items() if body
        ),
    )


class _Report:
    """Each method gives a section's HTML, or nothing."""

    def __init__(self, learner: Learner, target: Target, is_whole: bool) -> None:
        self._learner, self._target, self._is_whole = learner, target, is_whole
        self._objective = objective = learner.agent.objective
        self._demos = Demos(objective.recorded, objective.layout)
        self._quantities, self._clock = quantities(self._demos), time_axis(self._demos)
        self._as_demos = f"{'ended' if objective.has_end else 'went on'} as the demos do"
        self._good: list[Episode] = []
        self._bad: list[Episode] = []
        for episode in learner.trials["delivered"] or (self._try() if is_whole else []):
            (self._good if objective.ended_as_demos(episode) else self._bad).append(episode)

    def _try(self) -> list[Episode]:
        """A policy that was only cloned has had no trial, and gets one if there is a simulator."""
        target = self._target
        if isinstance(target, RobotTarget) and target.layout.robot.sim and target.layout.action:
            with suppress(ImportError, OtilError):
                return evaluate(target.env, self._learner.run.policy(), TRIES, 0).episodes
        return []

    def verdicts(self) -> str:
        about, selection = self._learner.run.about, self._learner.selection
        first = "The clone" if about["settings"]["clone"] else "Before training"
        first = "Before fine-tuning" if about.get("start") else first
        counts = {}
        if selection.trials:
            for name, at in (("The policy", selection.delivered), (first, 0)):
                counts[name] = selection.trials[at].as_demos, selection.trials[at].episodes
        elif tried := len(self._good) + len(self._bad):
            counts["The policy, in simulation"] = len(self._good), tried
        else:
            return _text("The policy has had no trial, so there is no verdict.")
        cards = [
            f'<div class="verdict">{name}<strong>{good / count:.0%}</strong>'
            f"{good} of {count} trials {self._as_demos}</div>"
            for name, (good, count) in counts.items()
        ]
        how = "Trials are judged by the demos alone. `otil eval` gives the task's own measure."
        return f'<div class="row">{"".join(cards)}</div>{_text(how, "aside")}'

    def videos(self) -> str:
        if not self._is_whole:
            return _text(f"There is no video: the run was interrupted, or `{VIDEOS}` was 0.")
        shown, demos = {}, self._demos.episodes
        if trials := self._good or self._bad:
            middle = self._by_return(trials)[len(trials) // 2]
            shown[f"The policy, in a typical {'success' if self._good else 'failure'}"] = middle
        gaps = np.array([d.states[0] for d in demos]) - (middle if trials else demos[0]).states[0]
        nearest = np.abs(gaps / self._objective.scale[: gaps.shape[1]]).sum(axis=1).argmin()
        what = "The demo that starts nearest" if trials else "A demo"
        shown[f"{what}: {demo_names(demos)[nearest]}"] = demos[nearest]
        if self._bad:
            shown["The worst failure"] = self._by_return(self._bad)[0]
        try:
            files = videos(self._target, list(shown.values()))
        except Exception as error:  # No run is to fail for the sake of a video.
            return _text(f"There is no video: {explain(error)}.")
        figures = "".join(
            f'<figure><video src="{_inline("video/webm", data)}" controls autoplay muted loop '
            f"playsinline></video><figcaption>{escape(caption)}</figcaption></figure>"
            for caption, data in zip(shown, files, strict=True)
        )
        how = "The model is posed by the recorded states, so it shows only what those tell."
        return f'<div class="row">{figures}</div>{_text(how, "aside")}'

    def _by_return(self, episodes: list[Episode]) -> list[Episode]:
        objective = self._objective

        def earned(episode: Episode) -> float:
            paid = objective.rewards(episode) if episode.rewards is None else episode.rewards
            return objective.total(paid, episode.outcome)

        return sorted(episodes, key=earned)

    def partings(self) -> str:
        if not self._bad:
            return _text("No trial failed.") if self._good else ""
        demos, (period, unit) = self._demos.episodes[:MOST_DEMOS], self._clock
        corridor = Corridor(self._objective, demos, self._good)
        found = [corridor.parting(episode) for episode in self._bad]
        moments = [corridor.step_of(each.progress) * period for each in found]
        sensed = [each for each in self._quantities if each.column < self._demos.widths[0]]
        signals = {q.column + half: q for q in sensed for half in range(1 + q.is_angle)}
        blamed = [None if each.column is None else signals.get(each.column) for each in found]
        lines = []
        for quantity, count in Counter(blamed).most_common(4):
            own = [at for at, each in zip(moments, blamed, strict=True) if each is quantity]
            how = f"strayed in {quantity.heading}" if quantity else "got stuck or ran out of time"
            when = f"about {np.median(own):.{int(period < 1)}f} {unit} into a demo"
            lines.append(f"<li>{escape(f'{count} of {len(found)} {how}, {when}.')}</li>")
        shown = [each for each, _ in Counter(filter(None, blamed)).most_common(2)] or sensed[:2]
        chart = charts.partings(found, moments, demos, shown, self._clock)
        return f"<ul>{''.join(lines)}</ul>{chart}"

    def starts(self) -> str:
        demos = self._demos.episodes
        if not (self._bad and self._demos.layout):
            return ""
        if not (telling := varied(self._quantities, [*demos, *self._good], self._bad)):
            return _text("All the starts are alike, so record more demos from the same one.")
        shown, good, bad = (starts_of(each, telling) for each in (demos, self._good, self._bad))
        more = suggested(shown, bad)
        rows = [[f"{value:.3f}" for value in row] for row in more]
        return (
            _text("Of the starts from which the policy failed, these are furthest from any demo's.")
            + _table(rows, [each.heading for each in telling])
            + charts.starts(telling[:2], shown, good, bad, more)
        )

    def cameras(self) -> str:
        if not (encoder := encoder_of(self._demos.layout)):
            return ""
        from otil_ros.vision.frames import to_jpeg

        return "".join(map(_text, encoder.notes)) + "".join(
            f'<figure><img src="{_inline("image/jpeg", to_jpeg(sheet, 85).tobytes())}" '
            f'alt="Frames with keypoints"><figcaption>{escape(topic)}</figcaption></figure>'
            for topic, sheet in contact_sheets(self._demos).items()
        )

    def curves(self) -> str:
        run = self._learner.run
        if not (rows := run.history):
            return ""
        usual = demo_distances(self._objective, max(row["length"] for row in rows))
        chart = charts.curves(rows, usual, int(run.policies[-1].stem), self._as_demos)
        how = (
            "A dot is an episode. Exploring adds noise, so it does worse than a trial. "
            "While the trend of the trials still rises, more training will help."
        )
        return chart + _text(how, "aside")

    def fit(self) -> str:
        if fit := self._learner.run.about.get("fit"):
            with suppress(ImportError):  # A learner's computer may have no MuJoCo.
                from otil_ros.sim.fit import describe

                return "".join(map(_text, describe(fit)))
        return ""

    def settings(self) -> str:
        about = self._learner.run.about
        keys = {"method": about["algo"], "seed": about["seed"], **about["reward"]}
        keys |= about["settings"] | {"demos": ", ".join(about["demos"])}
        return f"<details><summary>Show</summary>{_table(keys.items())}</details>"


def _text(text: str, kind: str = "") -> str:
    """A paragraph, with `code` set as code."""
    parts = enumerate(escape(text).split("`"))
    inner = "".join(f"<code>{part}</code>" if at % 2 else part for at, part in parts)
    return f'<p class="{kind}">{inner}</p>'


def _table(rows: Iterable[Sequence[object]], head: Sequence[str] = ()) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{line(head, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _inline(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"
