"""What one station can offer a UAV, given what is believed: a beam now, and a rate further on."""

import math

import numpy as np
from numba import njit

from beamckm_ros.control.belief import NEAR, Belief, chances_of, displaced_m
from beamckm_ros.control.limits import within_limit
from beamckm_ros.control.lookup import (
    NEPERS_PER_DB,
    Floats,
    Radio,
    cell_at,
    path_in,
    read_cells,
    starting_beams,
)
from beamckm_ros.control.rate import Ensemble, snr_of
from beamckm_ros.control.sca import ascend_field
from beamckm_ros.radio.arrays import Weights

ITERATIONS = 8  # few, since the last slot's beam is one of the starts
TOLERANCE = 1e-3
LOOK_AHEAD_S = 1.0


@njit(cache=True, fastmath=True)
def outlook(
    radio: Radio,
    belief: Belief,
    position_m: Floats,
    velocity_mps: Floats,
    sigma_m: float,
    last: Weights,
) -> tuple[Weights, float, float, float]:
    """(the beam of the best expected rate, that rate, its mean SNR, the mean rate ahead)."""
    points_m = displaced_m(position_m, sigma_m)
    lags, member, peaks = read_cells(radio, belief.corrections, points_m)
    chances, merit = np.zeros(len(lags)), np.empty(len(lags))
    for point, chance in enumerate(chances_of(belief)):
        chances[member[point]] += chance
    for cell in range(len(lags)):
        merit[cell] = chances[cell] * _pointed_rate(radio, peaks[cell, 2])
    ensemble = Ensemble(lags, chances, radio.offsets)
    starts = starting_beams(radio, peaks, merit, last, 2)
    weights, rate = ascend_field(ensemble, starts, ITERATIONS, TOLERANCE)
    weights, rate = within_limit(ensemble, weights, rate, radio.phase_levels, radio.codebook)

    ahead = 0.0
    for point in range(NEAR):
        lead_s = LOOK_AHEAD_S * (point + 1) / NEAR
        cell = cell_at(
            radio,
            points_m[point, 0] + lead_s * velocity_mps[0],
            points_m[point, 1] + lead_s * velocity_mps[1],
            points_m[point, 2] + lead_s * velocity_mps[2],
        )
        first_db = path_in(radio, belief.corrections, cell, 0)[0]
        second_db = path_in(radio, belief.corrections, cell, 1)[0]
        ahead += _pointed_rate(radio, max(first_db, second_db)) / NEAR
    return weights, rate, (chances * snr_of(ensemble, weights)).sum(), ahead


@njit(cache=True, fastmath=True)
def _pointed_rate(radio: Radio, snr_db: float) -> float:
    return math.log2(1 + radio.columns * radio.rows * math.exp(NEPERS_PER_DB * snr_db))
