"""One entry of a drafted robot file."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import yaml

_LIMITS = {"position": ["max_speed"], "velocity": ["max_acceleration"], "effort": []}
ARMING = "The robot cannot be armed until you set these:"


@dataclass
class Entry:
    keys: dict[str, Any]
    comments: list[str] = field(default_factory=list)
    blank: list[str] = field(default_factory=list)
    """The keys that only the user can know."""
    chosen: bool = True
    """Else it is only offered."""
    topics: list[str] = field(default_factory=list)
    """Those that it accounts for, beside its own."""

    def lines(self) -> list[str]:
        text = [f"{key}: {flow(value)}" for key, value in self.keys.items()]
        text += [f"# {' '.join(comment.splitlines())}" for comment in self.comments]
        text += [f"# {ARMING}"] * bool(self.blank) + [f"{key}:" for key in self.blank]
        prefix = "" if self.chosen else "# "
        return [f"  {prefix}{'  ' if at else '- '}{line}" for at, line in enumerate(text)]

    def with_limits(self, known: dict[str, tuple[float, float]]) -> "Entry":
        """`known` has the ranges of some joints."""
        joints, mode = self.keys.get("joints", []), self.keys["mode"]
        if mode == "effort":
            self.keys["stop"] = 0
            self.comments.append("Check `stop`: zero effort lets an arm fall.")
        self.blank = ["low", "high", *_LIMITS[mode]]
        if mode == "position" and joints and set(joints) <= known.keys():
            self.keys["low"], self.keys["high"] = (
                [known[j][end] for j in joints] for end in (0, 1)
            )
            del self.blank[:2]
        return self


def flow(value: Any) -> str:
    """One line of YAML, with any text quoted where it has to be."""
    text = yaml.safe_dump([value], default_flow_style=True, width=math.inf).strip()[1:-1]
    return json.dumps(value) if "\n" in text else text
