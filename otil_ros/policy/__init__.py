"""A policy: reset, act, save and load."""
