"""The distance to the demos, and the reward made from it."""
