"""The learner's settings. One set serves every task."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    hidden: int = 128  # Width of both hidden layers, in actor and critics.
    batch: int = 128
    demo_share: float = 0.25  # The part of each batch that comes from the demos.
    capacity: int = 300_000  # Steps of experience kept.
    gamma: float = 0.98
    lookahead: int = 3  # Steps summed into each return before bootstrapping.
    critic_rate: float = 1e-3
    actor_rate: float = 3e-4
    tau: float = 0.02  # How fast the target critics follow, at each actor update.
    actor_delay: int = 2  # Critic updates for each actor update.
    averaging: float = 0.002  # How fast the delivered weights follow the actor's.
    target_noise: float = 0.1
    noise: float = 0.2  # Exploration, with actions in [-1, 1].
    noise_seconds: float = 0.15  # On a robot, how long the noise stays correlated.
    clone_updates: int = 3000
    clone_rate: float = 1e-3
    clone_weight: float = 3.0  # The pull towards the demos' actions, beside the critics'.
    warm_up: int = 1000  # Critic updates before the actor may move.
    demo_reward: float = 0.55  # The demos' label, as a share of alpha.
