"""What a field means, by the conventions of ROS messages (REP 103)."""

from otil_ros.robot.coordinate import Coordinate, Kind

AXES = ("x", "y", "z")
_POINTS = ("geometry_msgs/msg/Point", "geometry_msgs/msg/Point32", "geometry_msgs/msg/Pose2D")


def field_coordinate(topic: str, path: str, holder: str | None) -> Coordinate:
    """The number at a dotted path. `holder` is the type of the message that has it as a field."""
    *parents, last = path.split(".")
    kind, unit = _meaning(parents, last, holder)
    wraps = last in ("yaw", "theta")
    return Coordinate(
        topic,
        path,
        kind,
        unit,
        field=path,
        axis="yaw" if wraps else last if last in AXES else None,
        vector=".".join(parents) if last in AXES else None,
        wraps=wraps,
    )


def _meaning(parents: list[str], last: str, holder: str | None) -> tuple[Kind, str]:
    def mentions(*words: str) -> bool:
        return any(word in part for word in words for part in (*parents, last))

    turns = mentions("angular", "angle", "yaw", "theta", "torque")
    if mentions("effort", "force", "torque"):
        return Kind.EFFORT, "N m" if turns else "N" if mentions("force") else ""
    if mentions("accel"):
        return Kind.ACCELERATION, "rad/s^2" if turns else "m/s^2"
    if last != "position" and (
        mentions("velocit", "twist", "speed") or parents[:1] in (["linear"], ["angular"])
    ):
        return Kind.VELOCITY, "rad/s" if turns else "m/s" if mentions("linear") else ""
    if last in ("yaw", "theta") or last.endswith("angle"):
        return Kind.ANGLE, "rad"
    if last in AXES and (holder in _POINTS or mentions("position", "translation") or not parents):
        return Kind.POSITION, "m" if parents or holder in _POINTS else ""
    if last == "range" or parents[-1:] == ["ranges"]:
        return Kind.RANGE, "m"
    return (Kind.POSITION if mentions("position") else Kind.OTHER), ""
