"""The stretches of a flight on which the link is in doubt."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.evaluation.baselines import Service
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.track import Floats, Mask
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.world import SLOT_S

WEAK_SNR_DB = 10.0
JOINED_WITHIN_S = 1.0


@dataclass(frozen=True)
class Stretch:
    kind: str
    start_s: float
    duration_s: float
    position_m: list[float]  # of its worst slot, or of its first if it is not judged
    lowest_snr_db: float | None = None
    best_snr_db: float | None = None  # that any station and beam give in that slot


def weak_stretches(
    time_s: Floats, true_m: Points, service: Service, oracle: Service
) -> list[Stretch]:
    stretches = []
    for slots in _runs(time_s, service.snr_db < WEAK_SNR_DB):
        worst = slots[service.snr_db[slots].argmin()]
        lowest_db, best_db = (round(float(s.snr_db[worst]), 1) for s in (service, oracle))
        kind = "no link" if service.snr_db[worst] <= LOST_SNR_DB else "weak"
        place_m = true_m[worst].round(1).tolist()
        stretches.append(Stretch(kind, *_span_s(time_s, slots), place_m, lowest_db, best_db))
    return stretches


def stretches_of(kind: str, time_s: Floats, true_m: Points, chosen: Mask) -> list[Stretch]:
    return [
        Stretch(kind, *_span_s(time_s, slots), true_m[slots[0]].round(1).tolist())
        for slots in _runs(time_s, chosen)
    ]


def _runs(time_s: Floats, chosen: Mask) -> list[NDArray[np.intp]]:
    slots = np.flatnonzero(chosen)
    breaks = np.flatnonzero(np.diff(time_s[slots]) > JOINED_WITHIN_S + SLOT_S / 2) + 1
    return np.split(slots, breaks) if len(slots) else []


def _span_s(time_s: Floats, slots: NDArray[np.intp]) -> tuple[float, float]:
    first_s, last_s = time_s[slots[[0, -1]]].tolist()
    return round(first_s, 1), round(last_s - first_s + SLOT_S, 1)
