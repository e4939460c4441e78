"""How bags are named and ordered in a folder."""

import re
from pathlib import Path

DISCARDED = "discarded"  # The recorder's folder for bags that are no longer demos.


def natural(path: Path) -> list[str | int]:
    """A sort key that puts `bag_2` before `bag_10`."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", str(path)))]
