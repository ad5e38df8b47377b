"""What goes into the controller, and what comes out."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

Vector = tuple[float, float, float]  # east, north, up


@dataclass(frozen=True, slots=True)
class Report:
    """One slot's news from a UAV."""

    uav: str
    time_s: float
    position_m: Vector
    sigma_m: float = 1.5  # error of the position, on each axis
    rss_dbm: float | None = None
    velocity_mps: Vector | None = None
    rss_sequence: int | None = None  # whose beam was measured; None means the last one


class State(StrEnum):
    """How far to trust a decision."""

    TRACKING = "tracking"
    STALE = "stale"  # no fresh pose: the position is a guess
    OUTSIDE = "outside"  # beyond the mapped volume: the beam points straight at the UAV


@dataclass(frozen=True, slots=True, eq=False)
class Handover:
    """A proposal to move a UAV from `source` to `station`, whose beam is ready-made."""

    uav: str
    source: str
    station: str
    weights: NDArray[np.complex128]
    sequence: int
    deadline_s: float


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    """The serving link for one slot. `handover` is set only in the slot that proposes it."""

    uav: str
    station: str
    weights: NDArray[np.complex128]
    sequence: int
    predicted_rss_dbm: float
    state: State = State.TRACKING
    handover: Handover | None = None
