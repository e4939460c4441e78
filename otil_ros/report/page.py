"""A run's report: one HTML file that needs nothing else."""

import io
import json
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from otil_ros.learning.learner import Learner
from otil_ros.report.animation import animation
from otil_ros.report.style import BAD, GOOD, PLAIN, drawing
from otil_ros.rewards.compare import demo_distances
from otil_ros.sim.target import Target

Rows = list[dict[str, Any]]
RECENT = 10  # The verdict is on this many of the last trial episodes.


def page(learner: Learner, target: Target) -> str:
    run, objective = learner.run, learner.agent.objective
    rows, about = run.history, run.about
    recent = [row for row in rows if row["trial"]][-RECENT:]
    usual = demo_distances(objective, max(row["length"] for row in recent)) if recent else []

    if shown := learner.shown:
        starts = np.array([demo.states[0] for demo in objective.demos]) - shown.states[0]
        demo = objective.demos[
            np.abs(starts / objective.scale[: starts.shape[1]]).sum(axis=1).argmin()
        ]
        caption = "An episode of training, beside the demo that starts nearest to it"
    else:
        demo, policy = objective.demos[0], run.policy()
        shown = replace(demo, actions=np.array([policy.act(state) for state in demo.states]))
        caption = "The policy has not driven, so these are its commands in the demo's states"
    moving = animation(target, demo, shown, commands=not learner.shown and objective.has_actions)

    settings = {
        "method": about["algo"],
        "seed": about["seed"],
        **about["reward"],
        **about["settings"],
    }
    settings["demos"] = ", ".join(about["demos"])
    template = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    name = about.get("env") or about["robot"]["name"]
    return template.substitute(
        title=escape(f"{name}: {about['algo']}, {learner.taken:,} steps"),
        verdict=escape(_verdict(recent, usual)),
        charts=_charts(rows, usual, [int(path.stem) for path in run.policies]) if rows else "",
        caption=escape(f"{caption}: {moving['what']}."),
        settings="".join(
            f"<tr><td>{escape(key)}</td><td>{escape(str(value))}</td></tr>"
            for key, value in settings.items()
        ),
        animation=json.dumps(moving, separators=(",", ":")),
    )


def _verdict(recent: Rows, usual: list[float]) -> str:
    if not recent:
        return "The policy has had no trial, so there is no curve."
    distance = np.median([row["distance"] for row in recent])
    failures = sum(row["outcome"] == "failure" for row in recent)
    text = (
        f"Of the last {len(recent)} trial episodes, {failures} ended early; "
        f"their median distance to the demos is {distance:.2f}. "
    )
    if not usual:
        return (
            text + "With more demos, their distance to each other would say what is close enough."
        )
    return text + (
        f"The demos, or the halves of the only one, are {min(usual):.2f} to {max(usual):.2f} "
        "from each other. Training has converged when trials run to their end, and their distance "
        "has levelled off in or below that band. Trials have a little noise, which adds to it."
    )


def _charts(rows: Rows, usual: list[float], delivered: list[int]) -> str:
    learning = _chart(rows, "mean_reward", "mean reward / alpha", [], delivered)
    distance = _chart(rows, "distance", "distance for each step, in deviations", usual, delivered)
    return f"<h2>Learning curve</h2>{learning}<h2>Distance to the demos</h2>{distance}"


def _chart(rows: Rows, key: str, label: str, band: list[float], delivered: list[int]) -> str:
    with drawing(8.5, 3.0) as figure:
        axes = figure.subplots()
        for name, is_trial, has_failed, colour, marker, alpha in (
            ("exploring", False, False, PLAIN, ".", 0.3),
            ("exploring, ended early", False, True, BAD, ".", 0.3),
            ("trial", True, False, GOOD, "o", 0.9),
            ("trial, ended early", True, True, BAD, "x", 0.9),
        ):
            own = [
                r for r in rows if (r["trial"], r["outcome"] == "failure") == (is_trial, has_failed)
            ]
            if own := own[:: len(own) // 1000 + 1]:
                points = [row["steps"] for row in own], [row[key] for row in own]
                axes.plot(*points, marker, color=colour, alpha=alpha, markersize=4, label=name)
        if band:
            axes.axhspan(min(band), max(band), color="#009e73", alpha=0.3, label="demo to demos")
        axes.axvline(delivered[-1], color=GOOD, linestyle=":", label="policy delivered")
        top = min(axes.get_ylim()[1], 4 * max(np.median([row[key] for row in rows]), *band, 0.25))
        axes.set(xlabel="steps", ylabel=label, ylim=(0, top))
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(text := io.StringIO(), format="svg", metadata=dict.fromkeys(_METADATA))
    return text.getvalue()[text.getvalue().index("<svg") :]


_METADATA = ("Creator", "Date", "Format", "Type")
