"""A method is two plug-ins: how episodes are labelled, and how the networks are updated."""

from dataclasses import dataclass, field
from typing import Any

from otil_ros.learning.labels import GAILLabels, Labels, PWILLabels, SQILLabels
from otil_ros.learning.sac import SAC
from otil_ros.learning.td3 import TD3
from otil_ros.learning.updates import Updates


@dataclass(frozen=True)
class Method:
    labels: type[Labels]
    updates: type[Updates]
    """For continuous actions. Discrete ones take soft Q-learning."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Where its definition differs from the defaults."""


METHODS = {
    "pwil": Method(PWILLabels, TD3),
    "sqil": Method(
        SQILLabels,
        SAC,
        {"clone": False, "demo_share": 0.5, "warm_up": 0, "blur": 0.15, "gamma": 0.98},
    ),
    "gail": Method(GAILLabels, TD3),
    "bc": Method(PWILLabels, TD3),  # The clone that PWIL starts from; it takes no steps.
}
