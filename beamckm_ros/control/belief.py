"""What RSS says about the map, for one UAV.

The controller doubts both the position and the map. It keeps a fixed cloud of *displacements*,
each of which says "the channel here is what the map shows over there". Near ones stand for position
error, which all stations share, and far ones for a misplaced shadow. Every RSS re-weighs them. What
no displacement explains becomes a fading *correction* to the paths that the beam was lighting.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from beamckm_ros.control.lookup import (
    NEPERS_PER_DB,
    Floats,
    Radio,
    cell_at,
    path_in,
    read_cells,
    separation2,
)
from beamckm_ros.control.rate import Ensemble, snr_of
from beamckm_ros.control.region import normal_cloud
from beamckm_ros.maps.field import NO_PATH
from beamckm_ros.radio.arrays import LOST_SNR_DB, Weights

NEAR, FAR = 24, 16  # displacements
FAR_CHANCE = 0.3
FAR_REACH_M = 4.0  # beyond the position's own error
CORRECTIONS = 4

RSS_SIGMA_DB = 2.0  # the receiver's error and the map's together
SATURATED_SNR_DB = 33.0  # above this a receiver may read too low
# Errors last for several slots, so a reading is worth less than an independent one.
STATION_EVIDENCE, POSITION_EVIDENCE = 0.8, 0.1
MOST_EVIDENCE = 8.0  # nats: no displacement is ever ruled out
LOST_ERROR_FACTOR = 2.5  # a lost link may lie anywhere below what the receiver reads
LEAST_TRUST, LARGE_ERROR_DB = 0.25, 6.0  # the share of an error that is corrected grows with it
SAME_LOBE = 0.6  # squared beamwidths

_CLOUD = np.r_[normal_cloud(NEAR), normal_cloud(FAR)]


class Belief(NamedTuple):
    """About one station. The arrays change in place."""

    position: Floats  # [near] log-likelihoods; one array for all stations
    shadows: Floats  # [near + far] log-likelihoods
    corrections: Floats  # [lobe, (left, up, dB)]

    @classmethod
    def fresh(cls, position: Floats) -> "Belief":
        return cls(position, np.zeros(NEAR + FAR), np.zeros((CORRECTIONS, 3)))


@njit(cache=True, fastmath=True)
def displaced_m(position_m: Floats, sigma_m: float) -> Floats:
    """[displacement, 3]."""
    points_m = np.empty((NEAR + FAR, 3))
    for point in range(NEAR + FAR):
        reach_m = sigma_m if point < NEAR else sigma_m + FAR_REACH_M
        for axis in range(3):
            points_m[point, axis] = position_m[axis] + reach_m * _CLOUD[point, axis]
    return points_m


@njit(cache=True, fastmath=True)
def chances_of(belief: Belief) -> Floats:
    """[displacement]."""
    chances, near = np.exp(belief.shadows), np.exp(belief.position)
    chances[:NEAR] *= near * ((1 - FAR_CHANCE) / near.sum())
    chances[NEAR:] *= FAR_CHANCE / FAR
    return np.asarray(chances / chances.sum())


@njit(cache=True, fastmath=True)
def weigh(
    radio: Radio,
    belief: Belief,
    position_m: Floats,
    sigma_m: float,
    weights: Weights,
    snr_db: float,
    worth: float,
    most_db: float,
) -> tuple[float, float, float]:
    """Take in a beam's measured SNR, as `worth` of a reading, correcting by at most `most_db`.

    Returns three errors in dB: what stays unexplained, the mean error of the uncorrected map, and
    the standard deviation of that over the displacements.
    """
    points_m, before = displaced_m(position_m, sigma_m), chances_of(belief)
    lags, member, _ = read_cells(radio, belief.corrections, points_m)
    snr = snr_of(Ensemble(lags, before, radio.offsets), weights)
    errors_db = np.empty(NEAR + FAR)
    for point in range(NEAR + FAR):
        expected_db = max(math.log(snr[member[point]] + 1e-9) / NEPERS_PER_DB, LOST_SNR_DB)
        error_db = max(snr_db, LOST_SNR_DB) - expected_db
        errors_db[point] = max(error_db, 0.0) if snr_db > SATURATED_SNR_DB else error_db
        # Student's t with five degrees of freedom: a wild reading favours no displacement much.
        fit = -3 * math.log1p((errors_db[point] / RSS_SIGMA_DB) ** 2 / 5)
        belief.shadows[point] += worth * STATION_EVIDENCE * fit
        if point < NEAR:
            belief.position[point] += worth * POSITION_EVIDENCE * fit
    for evidence in (belief.shadows, belief.position):
        best = evidence.max()
        for point in range(len(evidence)):
            evidence[point] = max(evidence[point] - best, -MOST_EVIDENCE)

    after, mean_db = chances_of(belief), (before * errors_db).sum()
    unexplained_db = (after * errors_db).sum()
    if snr_db < LOST_SNR_DB + 2 and unexplained_db < -1:
        unexplained_db *= LOST_ERROR_FACTOR
    trust = 1 - (1 - LEAST_TRUST) / (1 + (unexplained_db / LARGE_ERROR_DB) ** 2)
    step_db = min(max(worth * trust * unexplained_db, -most_db), most_db)
    east_m, north_m, up_m = points_m[after.argmax()]
    cell = cell_at(radio, east_m, north_m, up_m)
    corrected_db = _correct(radio, belief.corrections, cell, weights, step_db)
    spread_db = math.sqrt((before * (errors_db - mean_db) ** 2).sum())
    return unexplained_db, mean_db + corrected_db, spread_db


@njit(cache=True, fastmath=True)
def _correct(
    radio: Radio, corrections: Floats, cell: int, weights: Weights, step_db: float
) -> float:
    """Move the one or two paths that carried the beam. Returns the stronger's last correction."""
    carried = _carried(radio, corrections, cell, weights)
    strongest, first, was_db = carried[:, 2].max(), -1, 0.0
    for _ in range(2):
        path = carried[:, 2].argmax()
        left, up, power = carried[path]
        if power <= 0.25 * strongest:
            break
        carried[path, 2] = 0
        # The lobe that follows this path already, or else the one that matters least.
        chosen, least_db = 0, 1e9
        for lobe in range(CORRECTIONS):
            apart = separation2(radio, left - corrections[lobe, 0], up - corrections[lobe, 1])
            size_db = -1.0 if apart < SAME_LOBE else abs(corrections[lobe, 2])
            if size_db < least_db:
                chosen, least_db = lobe, size_db
        if chosen != first:
            kept_db = corrections[chosen, 2] if least_db < 0 else 0.0
            corrections[chosen, 0], corrections[chosen, 1] = left, up
            corrections[chosen, 2] = min(max(kept_db + step_db, -40.0), 30.0)
            if first < 0:
                first, was_db = chosen, kept_db
    return was_db


@njit(cache=True, fastmath=True)
def _carried(radio: Radio, corrections: Floats, cell: int, weights: Weights) -> Floats:
    """[path, (left, up, the power that it brings of this beam)]."""
    carried = np.zeros((radio.packed.shape[1], 3))
    for path in range(len(carried)):
        if radio.packed[cell, path, 0] != NO_PATH:
            snr_db, left, up, _ = path_in(radio, corrections, cell, path)
            field = 0j
            for element in range(len(weights)):
                phase = left * radio.phases[0, element] + up * radio.phases[1, element]
                field += weights[element] * complex(math.cos(phase), math.sin(phase))
            power = math.exp(NEPERS_PER_DB * snr_db) * (field.real**2 + field.imag**2)
            carried[path, 0], carried[path, 1], carried[path, 2] = left, up, power
    return carried
