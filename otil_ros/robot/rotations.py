"""Rotations as quaternions (x, y, z, w) of plain floats, which is quickest for one at a time."""

import math
from collections.abc import Sequence
from typing import Any

from otil_ros.errors import OtilError

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


def unit(x: float, y: float, z: float, w: float) -> Quaternion:
    norm = math.hypot(x, y, z, w)
    if norm == 0:
        raise OtilError("its orientation is all zeros")
    return x / norm, y / norm, z / norm, w / norm


def of_message(quaternion: Any) -> Quaternion:
    return unit(quaternion.x, quaternion.y, quaternion.z, quaternion.w)


def inverse(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def product(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation `b`, and then `a`."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def rotated(q: Quaternion, vector: Vector) -> Vector:
    return product(product(q, (*vector, 0.0)), inverse(q))[:3]


def to_vector(q: Quaternion) -> Vector:
    """The axis times the angle, which is at most pi. It is the same for q and -q."""
    sine = math.hypot(*q[:3])
    scale = math.copysign(2 * math.atan2(sine, abs(q[3])) / sine, q[3]) if sine else 0.0
    return q[0] * scale, q[1] * scale, q[2] * scale


def from_vector(vector: Sequence[float]) -> Quaternion:
    angle = math.hypot(*vector)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return vector[0] * scale, vector[1] * scale, vector[2] * scale, math.cos(angle / 2)


def between(a: Quaternion, b: Quaternion, share: float) -> Quaternion:
    """A share of the shorter way from `a` to `b`."""
    if not share:
        return a
    way = to_vector(product(b, inverse(a)))
    return product(from_vector([share * part for part in way]), a)
