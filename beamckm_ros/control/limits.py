"""The best beam that limited hardware can make, given the one that SCA found without a limit."""

import cmath
import math

import numpy as np
from numba import njit

from beamckm_ros.control.rate import Ensemble, rate_and_gradient
from beamckm_ros.radio.arrays import Weights
from beamckm_ros.radio.hardware import TURNS

PHASE_ITERATIONS = 3


@njit(cache=True, fastmath=True)
def within_limit(
    ensemble: Ensemble, free: Weights, rate: float, levels: int, codebook: Weights
) -> tuple[Weights, float]:
    """(beam, rate). A codebook is searched whole; stepped phases are refined from `free`."""
    if not levels and not len(codebook):
        return free, rate
    beams = _stepped(ensemble, free, levels) if levels else codebook
    best, best_rate = 0, -1.0
    for beam in range(len(beams)):
        rate = rate_and_gradient(ensemble, beams[beam])[0]
        if rate > best_rate:
            best, best_rate = beam, rate
    return beams[best].copy(), best_rate


@njit(cache=True, fastmath=True)
def _stepped(ensemble: Ensemble, weights: Weights, levels: int) -> Weights:
    """[candidate, element]: roundings of each SCA step on the set of equal amplitudes."""
    size, step_rad = len(weights), 2 * math.pi / levels
    beams, even = np.empty((PHASE_ITERATIONS * TURNS, size), np.complex128), weights.copy()
    for iteration in range(PHASE_ITERATIONS):
        for element in range(size):
            phase_rad = cmath.phase(weights[element])
            even[element] = cmath.rect(size**-0.5, phase_rad)
            for turn in range(TURNS):
                rounded_rad = step_rad * round(phase_rad / step_rad + turn / TURNS)
                beams[iteration * TURNS + turn, element] = cmath.rect(size**-0.5, rounded_rad)
        # On that set, the gradient's phases maximise the rate's linear approximation.
        weights = rate_and_gradient(ensemble, even)[1]
    return beams
