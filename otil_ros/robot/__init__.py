"""The robot file, messages to vectors and back, the sampler and the command guard."""
