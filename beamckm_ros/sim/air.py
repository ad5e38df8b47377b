"""The beams that are on the air, and what a receiver measures of them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.protocol.messages import Beam, Measurement
from beamckm_ros.errors import InputError
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB


class Air:
    def __init__(
        self, truth: ChannelMap, uavs: Iterable[str], sigma_db: float, rng: np.random.Generator
    ) -> None:
        self._site, self._truth, self._sigma_db, self._rng = truth.site, truth, sigma_db, rng
        self._beams: dict[str, dict[str, Beam]] = {uav: {} for uav in uavs}

    def radiate(self, beam: Beam) -> None:
        """Put a beam on the air until it expires; one without weights goes off."""
        elements = next((s.array.size for s in self._site.stations if s.id == beam.station), None)
        if elements is None or len(beam.weights) not in (0, elements):
            raise InputError("beam fits no station")
        if not np.all(np.abs(beam.weights) <= 2):
            raise InputError("beam over power or not finite")
        beams = self._beams.get(beam.uav, {})
        if len(beam.weights):
            beams[beam.station] = beam
        else:
            beams.pop(beam.station, None)

    def measure_at(
        self, uav: str, position_m: NDArray[np.float64], now_s: float
    ) -> list[Measurement]:
        """The RSS of each beam that is on the air for this UAV."""
        measurements = []
        for beam in self._beams[uav].values():
            if now_s <= beam.expiry_s:
                gain_db = self._truth.gain_db(beam.station, beam.weights, position_m[None])[0]
                rss_dbm = self._site.station(beam.station).power_dbm + float(gain_db)
                rss_dbm = max(rss_dbm, self._site.noise_dbm + LOST_SNR_DB)
                rss_dbm += self._rng.normal(0, self._sigma_db)
                measurements.append(Measurement(uav, beam.station, beam.sequence, now_s, rss_dbm))
        return measurements
