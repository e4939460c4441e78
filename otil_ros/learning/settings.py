"""The learner's settings. A decision is one correction of the plan, and lasts `period` steps."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from otil_ros.robot.schema import NonNegative, Positive, Section

Share = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]
Few = Annotated[int, Field(ge=1, le=100)]


class Settings(Section):
    period: Few | None = None  # Steps in a decision. By default, from how fast the demos move.
    chunk: Annotated[int, Field(ge=2, le=100)] = 4  # Decisions that a network predicts at once.

    clone: bool = True  # Whether to start from behaviour cloning, and keep a pull towards it.
    pause: Share = 0.5  # Slower than this share of their usual speed, the demos are hurried on.
    kernel: bool | None = None  # Kernel regression, or a network. By default, by the demos' count.
    reach: Positive = 5.0  # The kernel's length, in deviations of each coordinate of the state,
    phase_reach: Positive = 0.12  # and as a share of the phases.
    ridge: Positive = 0.01  # The share of the demos' actions that it takes for noise.
    spring: Share = 0.25  # How much of a joint's distance from the demos it takes back.
    jitter: NonNegative = 0.02  # Noise on the network's inputs, in the demos' deviations.
    clone_updates: PositiveInt | None = None  # By default, in proportion to the demos.
    clone_rate: Positive = 2e-3

    hidden: Annotated[int, Field(ge=2, le=2048)] = 128  # Width of the actor and the critic.
    batch: Annotated[int, Field(ge=2, le=65536)] = 128
    demo_share: Share = 0.1  # The part of each batch that comes from the demos.
    balanced: bool = True  # If not, a demo's step is as likely to be drawn as any other.
    fill_buffer: bool = True  # Whether the critic learns from the demos.
    demo_lead: Share = 0.2  # PWIL labels the demos this far from its latest rewards to alpha.
    # Moves each drawn step up to this share of the way to another, and adds noise to its state.
    # Without it, a critic of constant labels tells the demos apart by details that it cannot steer.
    blur: Share = 0
    buffer: Annotated[int, Field(ge=1, le=10**7)] = 300_000  # Steps of experience kept.
    updates_per_step: Positive | None = None  # For each decision. By default, more in a short run.
    gamma: BelowOne = 0.96  # For each decision.
    lookahead: Few = 3  # Decisions summed before bootstrapping.
    critic_rate: Positive = 1e-3
    actor_rate: Positive = 5e-4
    actor_slowing: Positive = 20_000  # The updates after which that rate has halved.
    tau: Share = 0.05  # How fast the target critic follows, at each update.
    warm_up: NonNegativeInt = 1000  # Critic updates before the actor may move.
    averaging: Share = 0.005  # How fast the delivered weights follow the actor's.
    model_share: Share = 0.9  # The part of the actor's gradient that passes through the model.
    clone_weight: NonNegative = 0.02  # The pull towards the clone.
    clone_boost: NonNegative = 0.1  # Added to it at first, while the critic knows little.
    clone_half_life: Positive = 2500  # The updates in which the boost halves.
    demo_weight: NonNegative = 0  # The pull towards the demos' own actions, in their states.
    target_noise: Share = 0.1
    noise: Annotated[float, Field(ge=0, le=2)] = 0.25  # Exploration, in the demos' spread.
    noise_memory: BelowOne = 0.3  # Its correlation from one decision to the next.
    trial_noise: Share = 0  # The same during trials, for tasks whose starts barely differ.
    practice: Annotated[int, Field(ge=2)] | None = None  # Steps in an early exploring episode.

    temperature: Positive = 0.1  # Soft Q-learning's; and the soft actor-critic's at the start.
    entropy: Annotated[float, Field(ge=-5, le=0.6)] = -1.0  # Its aim, for each action.
    entropy_backup: bool = False  # Whether values include future entropy, as in the papers.
