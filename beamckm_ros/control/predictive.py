"""The default policy: the best expected rate, now and just ahead, on a map that RSS corrects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from beamckm_ros.control.belief import NEAR, SATURATED_SNR_DB, Belief, weigh
from beamckm_ros.control.lookup import Radio
from beamckm_ros.control.outlook import outlook
from beamckm_ros.control.policy import Link, Reading, Refine, Slot
from beamckm_ros.radio.arrays import Weights

# Evidence fades by e over these.
POSITION_MEMORY_S, SHADOW_MEMORY_M, CORRECTION_MEMORY_M = 5.0, 4.0, 15.0
HOVER_MPS = 2.0  # a hovering UAV forgets as if it flew this fast
READING_S = 0.1  # faster readings than this share one reading's worth
SURPRISE_DB, FIRST_SURPRISE_DB, LATER_SURPRISE_DB = 4.0, 10.0, 40.0

AHEAD_WEIGHT = 0.4
# In bit/s/Hz: the lead that a target needs, and how much more if it was left a moment ago.
LEAD, RETURN_LEAD = 0.5, 2.0
SURPRISE_LEAD = 1.2  # more again, until a second reading bears a surprising one out
RETURN_S = 1.05


@dataclass(slots=True)
class _Candidate:
    belief: Belief
    weights: Weights
    served_s: float = -math.inf


class _ReceiverOffset:
    """A running median of how far the receiver reads above the map, where the map is sure."""

    MEMORY = 200.0  # readings

    def __init__(self) -> None:
        self.db, self._readings = 0.0, 0.0

    def learn(self, error_db: float, doubt_db: float, worth: float) -> None:
        worth /= (1 + doubt_db**2 / 2) ** 2
        self._readings = min(self._readings + worth, self.MEMORY)
        self.db += 2 * worth / (self._readings + 3) * min(max(error_db, -3.0), 3.0)


class PredictivePolicy:
    def __init__(self, radios: Mapping[str, Radio], refine: Refine) -> None:
        self._radios, self._refine = radios, refine
        self._candidates: dict[str, _Candidate] = {}
        self._position = np.zeros(NEAR)
        self._offset, self._surprised = _ReceiverOffset(), False
        self._time_s = self._read_s = -math.inf

    def decide(
        self, slot: Slot, reading: Reading | None, serving: str | None, shares: Mapping[str, float]
    ) -> tuple[Link, Link | None]:
        self._move_on(slot, shares)
        was_surprised = self._surprised
        if reading and reading.link.station in shares:
            self._learn(reading, slot)
        lead = LEAD + SURPRISE_LEAD * (self._surprised and not was_surprised)
        links, values = {}, {}
        for name, candidate in self._candidates.items():
            candidate.weights, rate, snr, ahead = outlook(
                self._radios[name], candidate.belief, slot.position_m, slot.velocity_mps,
                slot.sigma_m, candidate.weights,
            )  # fmt: skip
            links[name] = Link(name, candidate.weights, snr)
            values[name] = shares[name] * (rate + AHEAD_WEIGHT * (ahead - rate))
            if name == serving:
                candidate.served_s = slot.time_s
        for name, candidate in self._candidates.items():
            if serving and name != serving:
                returning = abs(slot.time_s - candidate.served_s) < RETURN_S
                values[name] -= shares[serving] * (lead + returning * RETURN_LEAD)
        best = max(values, key=values.__getitem__)
        link = self._refine(links[serving or best], slot)
        return link, None if best == link.station else self._refine(links[best], slot)

    def _move_on(self, slot: Slot, stations: Mapping[str, float]) -> None:
        """Follow these stations from now on, and let old evidence fade."""
        elapsed_s, self._time_s = abs(slot.time_s - self._time_s), slot.time_s
        flown_m = elapsed_s * max(math.hypot(*slot.velocity_mps.tolist()), HOVER_MPS)
        self._candidates = {
            name: self._candidates.get(name)
            or _Candidate(Belief.fresh(self._position), self._radios[name].wide)
            for name in stations
        }
        self._position *= math.exp(-elapsed_s / POSITION_MEMORY_S)
        for candidate in self._candidates.values():
            _, shadows, corrections = candidate.belief
            shadows *= math.exp(-flown_m / SHADOW_MEMORY_M)
            corrections[:, 2] *= math.exp(-flown_m / CORRECTION_MEMORY_M)

    def _learn(self, reading: Reading, slot: Slot) -> None:
        station, snr_db = reading.link.station, reading.snr_db - self._offset.db
        worth, self._read_s = min(abs(slot.time_s - self._read_s) / READING_S, 1.0), slot.time_s
        # One wild reading may be the receiver's fault. A second is believed.
        most_db = LATER_SURPRISE_DB if self._surprised else FIRST_SURPRISE_DB
        unexplained_db, error_db, doubt_db = weigh(
            self._radios[station], self._candidates[station].belief, reading.position_m,
            slot.sigma_m, reading.link.weights, snr_db, worth, most_db,
        )  # fmt: skip
        self._surprised = abs(unexplained_db) > SURPRISE_DB
        if 5 < snr_db < SATURATED_SNR_DB:  # clear of the noise and of saturation
            self._offset.learn(error_db, doubt_db, worth)
