"""Reading the parts that ROS messages have in common."""

import math
from collections.abc import Iterable
from typing import Any

from beamckm_ros.control.decisions import Vector


def seconds(time: Any) -> float:
    return time.sec + time.nanosec * 1e-9


def stamp_s(message: Any) -> float:
    return seconds(message.header.stamp)


def xyz(part: Any) -> Vector:
    return part.x, part.y, part.z


def sigmas_m(variances_m2: Iterable[float]) -> list[float]:
    """Zero and less mean unknown."""
    return [math.sqrt(variance_m2) for variance_m2 in variances_m2 if variance_m2 > 0]


def under(namespace: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{namespace.rstrip('/')}/{name}" for name in names)
