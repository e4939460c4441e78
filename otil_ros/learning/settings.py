"""The learner's settings."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from otil_ros.learning.lengths import is_long
from otil_ros.rewards.objective import Objective
from otil_ros.robot.schema import NonNegative, Positive, Section

LONG_STRIDE = 0.67

Share = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]


class Settings(Section):
    hidden: Annotated[int, Field(ge=2, le=2048)] = 128  # Width of both hidden layers.
    batch: Annotated[int, Field(ge=2, le=65536)] = 128
    demo_share: Share = 0.25  # The part of each batch that comes from the demos.
    balanced: bool = True  # If not, a demo's step is as likely to be drawn as any other.
    fill_buffer: bool = True  # Whether the critic learns from the demos.
    demo_lead: Share = 0.55  # PWIL labels the demos this far from its latest rewards to alpha.
    # Moves each drawn step up to this share of the way to another, and adds noise to its state.
    # Without it, a critic of constant labels tells the demos apart by details that it cannot steer.
    blur: Share = 0
    buffer: Annotated[int, Field(ge=1, le=10**7)] = 300_000  # Steps of experience kept.
    updates_per_step: PositiveInt = 1
    gamma: BelowOne = 0.98
    lookahead: Annotated[int, Field(ge=1, le=100)] = 4  # Steps summed before bootstrapping.
    critic_rate: Positive = 1e-3
    actor_rate: Positive = 1.2e-3
    actor_slowing: Positive = 20_000  # The updates after which that rate has halved.
    tau: Share = 0.05  # How fast the target critic follows, at each update.
    warm_up: NonNegativeInt = 1000  # Critic updates before the actor may move.
    averaging: Share = 0.001  # How fast the delivered weights follow the actor's.
    model_share: Share = 0.5  # The part of the actor's gradient that passes through the model.
    target_noise: Share = 0.1
    noise: Share = 0.2  # Exploration, with actions in [-1, 1].
    trial_noise: Share = 0.1  # Under this much noise, a fragile policy shows itself.
    noise_seconds: Positive = 0.15  # On a robot, how long the noise stays correlated.
    practice: Annotated[int, Field(ge=2)] = 300  # Steps in a long Gymnasium task's early episodes.
    clone: bool = True  # Whether to start from behaviour cloning, and keep a pull towards it.
    jitter: NonNegative = 0.1  # How far beside the demos it learns, in their deviations.
    ridge: Positive = 1e-4  # The share of the demos' actions that is taken for noise.
    clone_updates: PositiveInt = 5000
    clone_rate: Positive = 3e-3
    clone_weight: NonNegative = 4.0  # That pull, beside the critic's.
    clone_boost: NonNegative = 15.0  # Added to it at first, while the critic knows little.
    clone_half_life: Positive = 5000  # The updates in which the boost halves.
    temperature: Positive = 0.1  # Soft Q-learning's; and the soft actor-critic's at the start.
    entropy: Annotated[float, Field(ge=-5, le=0.6)] = -1.0  # Its aim, for each action.
    entropy_backup: bool = False  # Whether values include future entropy, as in the papers.


def has_short_steps(objective: Objective) -> bool:
    """Whether this is a long task in which one step does little."""
    return is_long(objective) and objective.stride <= LONG_STRIDE


def suited_to(objective: Objective, is_tuning: bool) -> dict[str, Any]:
    """The defaults that follow from the demos, and from starting with a trained policy."""
    suited: dict[str, Any] = {}
    if objective.layout:  # Teleoperated: a close fit would learn the tremor and the pauses.
        suited |= {"jitter": 0, "clone_updates": 1000, "clone_rate": 1e-3, "clone_boost": 3}
        suited |= {"clone_weight": min(len(objective.demos) / 10, 1), "averaging": 0.002}
        suited |= {"model_share": 0.9, "lookahead": 3}
    elif objective.stride > LONG_STRIDE:  # Each step does much, so fewer need to be looked ahead.
        suited |= {"lookahead": 2, "gamma": 0.96, "actor_slowing": 30_000}
        # And a small error of action does much too, whether it comes from noise or from the clone.
        suited |= {"noise": 0.15, "target_noise": 0.03, "clone_weight": 0.5, "demo_lead": 0.7}
    if objective.ends_early:  # What matters is how it ends, which may be far off.
        suited |= {"gamma": 0.99 if objective.horizon < 200 else 0.995}
    if is_tuning:
        suited |= {"clone_boost": 0, "actor_rate": Settings().actor_rate / 3}
    return suited
