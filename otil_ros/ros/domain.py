"""Keeps a simulated robot away from real ones."""

import os

# Settings that can carry discovery off this machine, whatever its range.
_LEAKS = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
SIM_DOMAIN = 77


def _localhost() -> tuple[str, str]:
    if os.environ.get("ROS_DISTRO") == "humble":
        return "ROS_LOCALHOST_ONLY", "1"
    return "ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"


def current_domain() -> int:
    return int(os.environ.get("ROS_DOMAIN_ID") or 0)


def is_isolated() -> bool:
    """Whether this process is confined to localhost, in a domain that someone chose for it."""
    name, value = _localhost()
    leaks = any(os.environ.get(leak) for leak in _LEAKS)
    return os.environ.get(name) == value and current_domain() != 0 and not leaks


def isolate(domain: int = SIM_DOMAIN) -> int:
    """Move this process and its children to localhost, and to a domain other than the user's."""
    domain += domain == current_domain()
    for leak in _LEAKS:
        os.environ.pop(leak, None)
    os.environ.update([_localhost(), ("ROS_DOMAIN_ID", str(domain))])
    return domain
