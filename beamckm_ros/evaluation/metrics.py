"""The figures of a flight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.evaluation.baselines import NO_STATION, Service
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.world import SLOT_S

HANDOVER_GAP_S = 0.05
PING_PONG_S = 1.0
OUTAGE_MARGIN_DB = 10.0


@dataclass(frozen=True)
class Figures:
    rate_bps_per_hz: float
    share_pct: float | None  # of the oracle's rate; None if that is nothing
    outage_pct: float  # slots with the link lost while the oracle had a margin
    handovers: int
    ping_pongs: int  # returns to the previous station within PING_PONG_S


def station_changes(service: Service) -> NDArray[np.intp]:
    """The first slot on each new station. A gap between two slots on one station is none."""
    slots = np.flatnonzero(service.station != NO_STATION)
    return slots[1:][np.diff(service.station[slots]) != 0]


def stations_visited(service: Service) -> NDArray[np.intp]:
    """The first station that served, and then the new one at each of `station_changes`."""
    first = service.station[service.station != NO_STATION][:1]
    return np.r_[first, service.station[station_changes(service)]]


def rate_bps_per_hz(service: Service) -> NDArray[np.float64]:
    """[slot]: Shannon's rate over the air time that is left."""
    air_time = np.where(service.snr_db > LOST_SNR_DB, 1 - service.overhead, 0)
    if not service.free_handovers:
        air_time[station_changes(service)] *= 1 - HANDOVER_GAP_S / SLOT_S
    return air_time * np.log2(1 + 10 ** (service.snr_db / 10))


def score(service: Service, oracle: Service, time_s: NDArray[np.float64]) -> Figures:
    rate, best = rate_bps_per_hz(service).mean(), rate_bps_per_hz(oracle).mean()
    lost = (service.snr_db <= LOST_SNR_DB) & (oracle.snr_db > LOST_SNR_DB + OUTAGE_MARGIN_DB)
    changes, visited = station_changes(service), stations_visited(service)
    returns = (visited[2:] == visited[:-2]) & (np.diff(time_s[changes]) < PING_PONG_S)
    return Figures(
        rate_bps_per_hz=round(float(rate), 3),
        share_pct=round(float(100 * rate / best), 2) if best else None,
        outage_pct=round(float(100 * lost.mean()), 2),
        handovers=len(changes),
        ping_pongs=int(returns.sum()),
    )
