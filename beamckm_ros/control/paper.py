"""The paper's policy: maximise the mean gain near the position, and hand over when RSS triggers."""

import math
from collections.abc import Mapping

import numpy as np

from beamckm_ros.control.limits import within_limit
from beamckm_ros.control.lookup import Radio, read_cells, starting_beams
from beamckm_ros.control.policy import Link, Reading, Refine, Slot
from beamckm_ros.control.rate import Ensemble
from beamckm_ros.control.region import region_m
from beamckm_ros.control.sca import ascend_field
from beamckm_ros.site.control import ControllerSettings

ITERATIONS = 60  # L_max
TOLERANCE = 1e-6
PEAK_FADE_DB_PER_S = 3.0  # a fall is measured from the recent peak, which fades this fast


def field_link(station: str, radio: Radio, slot: Slot) -> Link:
    """SCA on the mean of R over the region of interest."""
    points_m = region_m(slot.position_m, slot.sigma_m)
    lags, member, peaks = read_cells(radio, np.zeros((0, 3)), points_m)
    chances = np.bincount(member) / len(member)
    ensemble = Ensemble((chances @ lags)[None], np.ones(1), radio.offsets)
    # A start that leans on every direction cannot be blind to the best one.
    starts = starting_beams(radio, peaks, chances * 10 ** (peaks[:, 2] / 10), radio.wide, 4)
    weights, rate = ascend_field(ensemble, 0.9 * starts + 0.1 * radio.wide, ITERATIONS, TOLERANCE)
    weights, rate = within_limit(ensemble, weights, rate, radio.phase_levels, radio.codebook)
    return Link(station, weights, 2**rate - 1)


class PaperPolicy:
    def __init__(
        self, radios: Mapping[str, Radio], settings: ControllerSettings, refine: Refine
    ) -> None:
        self._radios, self._settings, self._refine = radios, settings, refine
        self._peak_db, self._peak_s, self._peak_station = -math.inf, 0.0, ""

    def decide(
        self, slot: Slot, reading: Reading | None, serving: str | None, shares: Mapping[str, float]
    ) -> tuple[Link, Link | None]:
        if serving is None:
            return max((self._optimise(name, slot) for name in shares), key=_snr), None
        link = self._optimise(serving, slot)
        # Only a reading of the serving link can show that it is well enough to look no further.
        if (
            reading
            and reading.link.station == serving
            and not self._triggered(reading, slot.time_s)
        ):
            return link, None
        others = (self._optimise(name, slot) for name in shares if name != serving)
        best = max(others, key=_snr, default=link)
        return link, best if best.snr > link.snr * 10 ** (
            self._settings.hysteresis_db / 10
        ) else None

    def _optimise(self, station: str, slot: Slot) -> Link:
        return self._refine(field_link(station, self._radios[station], slot), slot)

    def _triggered(self, reading: Reading, time_s: float) -> bool:
        serving, snr_db = reading.link.station, reading.snr_db
        faded_db = self._peak_db - PEAK_FADE_DB_PER_S * abs(time_s - self._peak_s)
        peak_db = max(faded_db, snr_db) if serving == self._peak_station else snr_db
        self._peak_db, self._peak_s, self._peak_station = peak_db, time_s, serving
        settings = self._settings
        return snr_db < settings.trigger_snr_db or peak_db - snr_db > settings.trigger_drop_db


def _snr(link: Link) -> float:
    return link.snr
