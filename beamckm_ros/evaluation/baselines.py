"""The same flight under other ways of choosing beams, on the true channel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.rate import Ensemble, snr_of
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB, Weights, dft_directions, point_at, steer
from beamckm_ros.radio.covariance import covariance_of, gain_of, lag_offsets, lags_of, peak_gain
from beamckm_ros.radio.hardware import nearest_beam
from beamckm_ros.radio.paths import POWER, Paths
from beamckm_ros.site import Array, Site, Station

NO_STATION = -1
SWEEP_OVERHEAD = 0.057  # of the air time; an assumption
A3_OFFSET_DB, A3_SLOTS = 2.0, 2

Beam = tuple[str, Weights]

_CERTAIN = np.ones(1)
_NOTHING = 1e-12
_CHUNK = 2**21  # entries of R


@dataclass(frozen=True, eq=False)
class Service:
    """What a UAV got in each slot."""

    station: NDArray[np.intp]  # index in the site, or NO_STATION
    snr_db: NDArray[np.float64]
    overhead: float = 0.0
    free_handovers: bool = False


class Channel:
    """The true channel along one flight."""

    def __init__(self, site: Site, truth: ChannelMap, true_m: NDArray[np.float64]) -> None:
        truth.check_fits(site)
        self.site, self._truth, self._true_m = site, truth, true_m
        self._index = {station.id: n for n, station in enumerate(site.stations)}
        self._lags: dict[str, tuple[NDArray[np.complex128], NDArray[np.int64]]] = {}

    def _paths(self, station: Station) -> Paths:
        """[slot, path, 4], scaled so that a gain is an SNR."""
        paths = self._truth.fields[station.id].paths_at(self._true_m)
        paths[..., POWER] *= 10 ** ((station.power_dbm - self.site.noise_dbm) / 10)
        return paths

    def snr_db(self, slot: int, station: str, weights: Weights) -> float:
        if station not in self._lags:
            entry = self.site.station(station)
            self._lags[station] = lags_of(self._paths(entry), entry.array), lag_offsets(entry.array)
        lags, offsets = self._lags[station]
        snr = snr_of(Ensemble(lags[slot : slot + 1], _CERTAIN, offsets), weights)[0]
        return 10 * math.log10(max(snr, _NOTHING))

    def served(self, beams: Sequence[Beam | None]) -> Service:
        """With the given station and weights, if any, in each slot."""
        stations = [self._index[beam[0]] if beam else NO_STATION for beam in beams]
        snr_db = [
            self.snr_db(n, *beam) if beam else _db(np.zeros(())) for n, beam in enumerate(beams)
        ]
        return Service(np.array(stations), np.array(snr_db))

    def oracle(self) -> Service:
        """Always the best station and beam, with handovers for nothing."""
        stations = self.site.stations
        floor = np.max([peak_gain(self._paths(s), s.array) for s in stations], axis=0)
        snr = np.zeros((len(stations), len(floor)))
        for best, station in zip(snr, stations, strict=True):
            paths, array = self._paths(station), station.array
            # No beam gets more than every path at full gain, so most stations need no closer look.
            ceiling = array.size * paths[..., POWER].sum(axis=1)
            slots = np.flatnonzero(ceiling > 0.99 * floor)
            for some in np.array_split(slots, len(slots) * array.size**2 // _CHUNK + 1):
                best[some] = np.linalg.eigvalsh(covariance_of(paths[some], array))[:, -1]
        return Service(snr.argmax(axis=0), _db(snr.max(axis=0)), free_handovers=True)

    def baselines(self, reported_m: NDArray[np.float64], rss_sigma_db: float) -> dict[str, Service]:
        return {
            "pointing": self.pointing(reported_m),
            "sweep": self.sweep(rss_sigma_db),
            "ideal_sweep": self.sweep(rss_sigma_db, ideal=True),
        }

    def pointing(self, reported_m: NDArray[np.float64]) -> Service:
        """The nearest station, aimed straight at the reported position."""
        stations = self.site.stations
        offsets_m = reported_m[:, None] - [station.position_m for station in stations]
        nearest = [stations[n] for n in np.linalg.norm(offsets_m, axis=-1).argmin(axis=1)]
        aims = zip(nearest, reported_m, strict=True)
        return self.served([(s.id, nearest_beam(s, point_at(s, at_m))) for s, at_m in aims])

    def sweep(self, rss_sigma_db: float, ideal: bool = False) -> Service:
        """Measure every DFT beam of every station in each slot, and hand over on event A3.

        The real sweep acts a slot late and costs air time. The ideal one has twice the beams on
        each axis, and neither cost.
        """
        rng, heard_db, got_db = np.random.default_rng(0), [], []
        for station in self.site.stations:
            book = _codebook(station.array, oversampled=ideal)
            snr_db = _db(gain_of(self._paths(station), station.array, book))  # [slot, beam]
            measured_db = np.maximum(snr_db, LOST_SNR_DB) + rng.normal(
                0, rss_sigma_db, snr_db.shape
            )
            if not ideal:
                measured_db = np.r_[measured_db[:1], measured_db[:-1]]
            heard_db.append(measured_db.max(axis=1))
            got_db.append(snr_db[np.arange(len(snr_db)), measured_db.argmax(axis=1)])
        serving = _event_a3(np.transpose(heard_db))
        return Service(
            serving,
            np.array(got_db)[serving, np.arange(len(serving))],
            overhead=0.0 if ideal else SWEEP_OVERHEAD,
        )


def _db(power: NDArray[np.float64]) -> NDArray[np.float64]:
    return 10 * np.log10(np.maximum(power, _NOTHING))


def _codebook(array: Array, oversampled: bool) -> Weights:
    shifts = [
        (0, 0.5) if oversampled and count > 1 else (0,) for count in (array.columns, array.rows)
    ]
    directions = [dft_directions(array) + (left, up) for left in shifts[0] for up in shifts[1]]  # noqa: RUF005
    return steer(array, np.concatenate(directions))


def _event_a3(heard_db: NDArray[np.float64]) -> NDArray[np.intp]:
    """[slot, station] -> [slot]: move once a neighbour has been clearly better for a while."""
    serving, better_for, chosen = int(heard_db[0].argmax()), 0, []
    for levels_db in heard_db:
        better_for = better_for + 1 if levels_db.max() > levels_db[serving] + A3_OFFSET_DB else 0
        if better_for == A3_SLOTS:
            serving, better_for = int(levels_db.argmax()), 0
        chosen.append(serving)
    return np.array(chosen)
