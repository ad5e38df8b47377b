"""What every source of poses gives, and what it needs to hear."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from beamckm_ros.control.decisions import Vector
from beamckm_ros.control.motion import TOP_SPEED_MPS
from beamckm_ros.errors import InputError

MAX_DISTANCE_M = 1e6
MAX_SIGMA_M = 100.0


class Remark(NamedTuple):
    name: str  # from a fixed set, so that it can be counted
    detail: str


def unusable(name: str, detail: str) -> InputError:
    """The error for a message that is to be dropped."""
    error = InputError(name)
    error.add_note(detail)
    return error


@dataclass(frozen=True)
class Fix:
    """A UAV in the site's frame. The stamp is on its source's clock."""

    stamp_s: float
    position_m: Vector
    velocity_mps: Vector | None = None
    sigma_m: float | None = None
    remark: Remark | None = None

    @classmethod
    def checked(
        cls,
        stamp_s: float,
        position_m: Iterable[float],
        velocity_mps: Iterable[float] | None = None,
        sigmas_m: Iterable[float] = (),
        remark: Remark | None = None,
    ) -> "Fix":
        """Refuses a bad position, leaves out a bad velocity or error, and keeps the worst error."""
        position, velocity = _vector(position_m), None
        if not math.hypot(*position) < MAX_DISTANCE_M:
            raise unusable(
                "pose not finite or absurdly far",
                f"gave {position}. If that is finite, check the site's `origin`.",
            )
        # A faster one is a jump of the estimate that somebody has differentiated.
        if (
            velocity_mps is not None
            and math.hypot(*(given := _vector(velocity_mps))) < TOP_SPEED_MPS
        ):
            velocity = given
        known_m = [min(float(sigma_m), MAX_SIGMA_M) for sigma_m in sigmas_m if sigma_m > 0]
        return cls(stamp_s, position, velocity, max(known_m, default=None), remark)


def _vector(parts: Iterable[float]) -> Vector:
    east, north, up = map(float, parts)
    return east, north, up


# Gives a `Fix`, a reading, or None for a message with neither. `InputError` drops the message.
Read = Callable[[Any], Any]


class Subscription(NamedTuple):
    """A ROS topic, under each name that some release of its publisher has used."""

    names: tuple[str, ...]
    type_name: str
    read: Read
    raw: bool = False  # `read` takes the serialised bytes


class Feed(Protocol):
    """Messages that do not come through ROS."""

    def receive(self) -> list[Any]:
        """Those that come within a moment."""

    def why_silent(self) -> str: ...

    def close(self) -> None: ...


class Stream(NamedTuple):
    name: str
    open: Callable[[], Feed]
    read: Read


# The first of a source's inputs is the one that brings its poses.
Inputs = tuple[Subscription | Stream, ...]
