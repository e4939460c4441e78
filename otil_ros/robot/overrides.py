"""Settings as users give them: NAME=VALUE words, or the name of a preset."""

from collections.abc import Iterable
from typing import Any

from otil_ros.errors import OtilError
from otil_ros.robot.reward_spec import RewardSpec

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "alpha": 5,
        "beta": 5,
        "match": "pooled",
        "subsample": 20,
        "demo_lead": 1,
        "clone": False,
        "lookahead": 1,
        "blur": 0,
        "entropy_backup": True,
        "order": False,
        "period": 1,
    },
    # Walkers, which fall within a few steps of a small error, and have no task to finish.
    "locomotion": {
        "period": 1,
        "kernel": True,
        "pause": 0,
        "reach": 1.5,
        "ridge": 1e-4,
        "demo_share": 0.25,
        "demo_lead": 0.7,
        "clone_weight": 0,
        "clone_boost": 0,
        "demo_weight": 0.8,
        "target_noise": 0.03,
        "updates_per_step": 2,
        "actor_rate": 1e-3,
        "averaging": 0.002,
        "model_share": 0.5,
        "noise_memory": 0,
        "practice": 300,
    },
}


def split_overrides(
    words: Iterable[str], reward_only: bool = False
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reward's settings, and the learner's. A later word wins."""
    given: dict[str, Any] = {}
    for word in words:
        name, is_pair, value = word.partition("=")
        if not is_pair and word not in PRESETS:
            raise OtilError(f"{word!r} is neither NAME=VALUE nor a preset ({', '.join(PRESETS)})")
        if is_pair and reward_only and name not in RewardSpec.model_fields:
            raise OtilError(f"{name} is not a setting of the reward")
        given |= {name: value} if is_pair else PRESETS[word]
    reward = {name: given.pop(name) for name in RewardSpec.model_fields if name in given}
    return reward, given
