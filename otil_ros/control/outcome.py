"""How an episode ended."""

from enum import IntEnum


class Outcome(IntEnum):
    """Only a success and a failure are terminal."""

    TIMEOUT = 1
    SUCCESS = 2
    FAILURE = 3
    STOPPED = 4
