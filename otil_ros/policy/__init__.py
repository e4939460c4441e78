"""A trained policy as plain arrays, and the folder that a run leaves."""
