"""Keeps a simulated robot away from real ones."""

import os

# Settings that can carry discovery off this machine or out of its domain, whatever its range.
_LEAKS = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
    "NDDS_DISCOVERY_PEERS",
    "RMW_CONNEXT_INITIAL_PEERS",
    "ZENOH_SESSION_CONFIG_URI",
    "ZENOH_CONFIG_OVERRIDE",
)
# Fast DDS also reads a profile from the working directory, unless it is told to skip that.
_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_SKIP = "SKIP_DEFAULT_XML_FILE"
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
    has_profile = os.environ.get(_SKIP) != "1" and any(map(os.path.exists, _PROFILES))
    return os.environ.get(name) == value and current_domain() != 0 and not (leaks or has_profile)


def isolate(domain: int = SIM_DOMAIN) -> int:
    """Move this process and its children to localhost, and to a domain other than the user's."""
    domain += domain == current_domain()
    for leak in _LEAKS:
        os.environ.pop(leak, None)
    os.environ.update([_localhost(), (_SKIP, "1"), ("ROS_DOMAIN_ID", str(domain))])
    return domain


def export_line() -> str:
    """The shell command that takes another terminal to where this process is isolated."""
    domain, (name, value) = current_domain(), _localhost()
    settings = f"ROS_DOMAIN_ID={domain} OTIL_SIM_DOMAIN={domain} {name}={value} {_SKIP}=1"
    return f"unset {' '.join(_LEAKS)}; export {settings}"
