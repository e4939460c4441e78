"""Works out the network's units from the demos and the limits."""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.policy.policy import Units
from otil_ros.rewards.distance import spread
from otil_ros.rewards.objective import Objective

HEADROOM = 1.2  # Where the demos set the range of an action, it is this much wider than theirs.


def fit_units(objective: Objective, low: Floats, high: Floats) -> Units:
    """States are standardised by the demos.

    A command spans its limits. A step from a measured position, and a command with no limits,
    span what the demos used.
    """
    states = np.vstack([demo.states for demo in objective.demos])
    anchors = objective.layout.anchors if objective.layout else np.full(len(low), -1)
    anchored = anchors >= 0
    if objective.has_actions:
        used = np.vstack([demo.actions for demo in objective.demos]) - anchored * states[:, anchors]
    else:  # A target leads by about two of the steps that it causes.
        used = 2 * (np.vstack([demo.next_states for demo in objective.demos]) - states)[:, anchors]
    limited = np.isfinite(low) & np.isfinite(high) & ~anchored
    middle = np.where(anchored, 0.0, (used.max(axis=0) + used.min(axis=0)) / 2)
    reach = np.maximum(HEADROOM * np.abs(used - middle).max(axis=0), 1e-6)
    low, high = np.where(limited, low, middle - reach), np.where(limited, high, middle + reach)
    scale = spread(states, objective.settings.min_scale)
    return Units(states.mean(axis=0), scale, (high + low) / 2, (high - low) / 2, anchors)
