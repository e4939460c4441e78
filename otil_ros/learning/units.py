"""Works out the networks' units from the demos and the limits, and how often to decide."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from otil_ros.arrays import Floats
from otil_ros.control.goals import DEAD_BAND
from otil_ros.policy.units import Units
from otil_ros.rewards.distance import spread
from otil_ros.rewards.objective import Objective

HEADROOM = 1.2  # Where the demos set the range of an action, it is this much wider than theirs.
LEAST_SPREAD = 0.1  # Of an action that the demos barely use.
DECISIVE = 0.95  # The share of the steps at which a gripper with `levels` is at one of them.
STRIDE = 0.3  # While the demos move, their state changes by this many deviations in a decision,
LONGEST = 0.25  # unless that takes more than these seconds,
MOST_STEPS = 50  # or these steps.


def fit_period(objective: Objective) -> int:
    """The steps in a decision. One short step does too little for a critic to see what it did."""
    scale = _scale(objective)
    changes = [np.diff(demo.states / scale, axis=0) for demo in objective.recorded if len(demo) > 1]
    if not changes:
        return 1
    smooth = np.vstack([gaussian_filter1d(change, 1, axis=0) for change in changes])
    speed = np.quantile(np.sqrt(np.mean(smooth**2, axis=1)), 0.75)
    most = LONGEST * objective.layout.robot.rate if objective.layout else MOST_STEPS
    return max(int(min(STRIDE / max(speed, 1e-9) + 0.5, most, MOST_STEPS)), 1)


def fit_units(objective: Objective, low: Floats, high: Floats, period: int) -> Units:
    """States are standardised by the demos, and a command spans its limits.

    A step from a measured position, and a command with no limits, span what the demos used in a
    decision; but no less than a slow move, so that a person can teach a joint that they left still.
    """
    layout, demos = objective.layout, objective.recorded
    states = np.vstack([demo.states for demo in demos])
    anchors = layout.anchor_matrix if layout else np.zeros((states.shape[1], len(low)))
    anchored = anchors.any(axis=0)
    shown = [
        demo.actions if objective.has_actions else demo.next_states @ anchors for demo in demos
    ]
    ahead = [each[np.minimum(np.arange(len(each)) + period // 2, len(each) - 1)] for each in shown]
    used = np.vstack(ahead) - states @ anchors
    if not objective.has_actions:  # A target leads by about two of the steps that it causes.
        used *= 2
    least = np.full(len(low), 1e-6)
    if layout:
        speeds = layout.per_action("max_speed", 0.0) * anchored
        least = np.maximum(0.5 * speeds * period / layout.robot.rate, least)
    limited = np.isfinite(low) & np.isfinite(high) & ~anchored
    middle = np.where(anchored, 0.0, (used.max(axis=0) + used.min(axis=0)) / 2)
    reach = np.maximum(HEADROOM * np.abs(used - middle).max(axis=0), least)
    low, high = np.where(limited, low, middle - reach), np.where(limited, high, middle + reach)
    span = (high - low) / 2
    varied = np.where(anchored | objective.has_actions, used.std(axis=0) / span, 0.5)
    return Units(
        states.mean(axis=0),
        _scale(objective),
        (high + low) / 2,
        span,
        anchors,
        np.maximum(varied, LEAST_SPREAD),
        objective.phases,
        _levels(objective),
    )


def _levels(objective: Objective) -> Floats | None:
    """The lowest and highest goal of each gripper that the demos all but only open and close."""
    layout = objective.layout
    if not (layout and objective.has_actions and layout.is_goal.any()):
        return None
    goals = np.vstack([demo.actions for demo in objective.recorded])
    low, high = levels = np.array([goals.min(axis=0), goals.max(axis=0)])
    is_level = np.minimum(goals - low, high - goals) <= DEAD_BAND * (high - low)
    is_used = high - low > DEAD_BAND * (layout.high - layout.low)
    return levels * (layout.is_goal & is_used & (is_level.mean(axis=0) >= DECISIVE))


def _scale(objective: Objective) -> Floats:
    states = np.vstack([demo.states for demo in objective.recorded])
    return spread(states, objective.settings.min_scale)
