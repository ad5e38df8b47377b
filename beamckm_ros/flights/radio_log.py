"""What a flight's file says about its radio link."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio.arrays import Weights

SAME_BEAM = 0.95  # a `likeness` at which two beams' main lobes differ by about 0.2 dB


class Reading(NamedTuple):
    time_s: float
    station: str
    rss_dbm: float
    sequence: int = 0  # of the beam; 0 if unknown
    weights: Weights | None = None  # as they were on the air
    steered_deg: tuple[float, float] | None = None  # or the beam's aim: right and up of boresight


class SentBeam(NamedTuple):
    time_s: float
    station: str
    sequence: int
    weights: Weights


@dataclass(frozen=True, eq=False)
class RadioLog:
    readings: list[Reading]  # in order of time, as are the others
    decided: list[SentBeam] = field(default_factory=list)  # by a live controller, each once
    true_poses: NDArray[np.float64] | None = None  # [n, (time, east, north, up)], of a simulator

    def earlier_by(self, shift_s: float) -> "RadioLog":
        """Beams from before the new time 0 are left out: their poses were not recorded."""
        decided = (beam for beam in self.decided if beam.time_s >= shift_s)
        return RadioLog(
            [entry._replace(time_s=entry.time_s - shift_s) for entry in self.readings],
            [entry._replace(time_s=entry.time_s - shift_s) for entry in decided],
            None if self.true_poses is None else self.true_poses - (shift_s, 0, 0, 0),
        )


def likeness(one: Weights, other: Weights) -> float:
    """1 for beams that differ only in power and phase, and 0 for orthogonal ones."""
    if one.shape != other.shape:
        return 0.0
    powers = np.vdot(one, one).real * np.vdot(other, other).real
    return float(abs(np.vdot(one, other)) ** 2 / powers) if powers > 0 else 0.0
