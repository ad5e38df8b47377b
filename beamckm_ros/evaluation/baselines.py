"""The same flight under other ways of choosing beams, on the true channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB, Weights, dft_directions, point_at, steer
from beamckm_ros.site import Array, Site

NO_STATION = -1
SWEEP_OVERHEAD = 0.057  # of the air time; an assumption
A3_OFFSET_DB, A3_SLOTS = 2.0, 2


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
        self.site = site
        self._index = {station.id: n for n, station in enumerate(site.stations)}
        # [station][slot, element, element], scaled so that wᴴRw is the SNR
        self._covariances = [
            truth.covariance(s.id, true_m) * 10 ** ((s.power_dbm - site.noise_dbm) / 10)
            for s in site.stations
        ]

    def snr_db(self, slot: int, station: str, weights: Weights) -> float:
        snr = np.vdot(weights, self._covariances[self._index[station]][slot] @ weights).real
        return float(_db(snr))

    def served(self, beams: Sequence[tuple[str, Weights] | None]) -> Service:
        """With the given station and weights, if any, in each slot."""
        stations = [self._index[beam[0]] if beam else NO_STATION for beam in beams]
        snr_db = [
            self.snr_db(n, *beam) if beam else _db(np.zeros(())) for n, beam in enumerate(beams)
        ]
        return Service(np.array(stations), np.array(snr_db))

    def oracle(self) -> Service:
        """Always the best station and beam, with handovers for nothing."""
        snr = np.array([np.linalg.eigvalsh(r)[:, -1] for r in self._covariances])
        return Service(snr.argmax(axis=0), _db(snr.max(axis=0)), free_handovers=True)

    def pointing(self, reported_m: NDArray[np.float64]) -> Service:
        """The nearest station, aimed straight at the reported position."""
        stations = self.site.stations
        offsets_m = reported_m[:, None] - [station.position_m for station in stations]
        nearest = [stations[n] for n in np.linalg.norm(offsets_m, axis=-1).argmin(axis=1)]
        aims = zip(nearest, reported_m, strict=True)
        return self.served([(station.id, point_at(station, at_m)) for station, at_m in aims])

    def sweep(self, rss_sigma_db: float, ideal: bool = False) -> Service:
        """Measure every DFT beam of every station in each slot, and hand over on event A3.

        The real sweep acts a slot late and costs air time. The ideal one has twice the beams on
        each axis, and neither cost.
        """
        rng, heard_db, got_db = np.random.default_rng(0), [], []
        for station, covariance in zip(self.site.stations, self._covariances, strict=True):
            book = _codebook(station.array, oversampled=ideal)
            snr_db = _db(((book.conj() @ covariance) * book).sum(axis=-1).real)  # [slot, beam]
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
    return 10 * np.log10(np.maximum(power, 1e-12))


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
