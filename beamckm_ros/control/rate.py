"""A beam's expected rate over a few possible channels, and its gradient."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.radio.arrays import Weights


class Ensemble(NamedTuple):
    """Channels in units of SNR, as lags of R (see `radio.covariance`), and their chances."""

    lags: NDArray[np.complex128]  # [channel, lag]
    chances: NDArray[np.float64]
    offsets: NDArray[np.int64]  # the array's `lag_offsets`


@njit(cache=True, fastmath=True)
def snr_of(ensemble: Ensemble, weights: Weights) -> NDArray[np.float64]:
    """[channel]: wᴴRw."""
    lags, offsets = ensemble.lags, ensemble.offsets
    correlation = np.zeros(lags.shape[1], np.complex128)
    for m in range(len(weights)):
        correlation[0] += weights[m].real ** 2 + weights[m].imag ** 2
        twice = 2 * weights[m].conjugate()
        for n in range(m + 1, len(weights)):
            correlation[offsets[m, n]] += twice * weights[n]
    snr = np.empty(len(lags))
    for channel in range(len(lags)):
        total = 0.0
        for lag in range(len(correlation)):
            total += (lags[channel, lag] * correlation[lag]).real
        snr[channel] = max(total, 0.0)
    return snr


@njit(cache=True, fastmath=True)
def rate_and_gradient(ensemble: Ensemble, weights: Weights) -> tuple[float, Weights]:
    """E[log₂(1 + wᴴRw)] in bit/s/Hz, and its derivative by w*, E[Rw / (1 + wᴴRw)] / ln 2."""
    lags, offsets = ensemble.lags, ensemble.offsets
    snr, rate = snr_of(ensemble, weights), 0.0
    mixed = np.zeros(lags.shape[1], np.complex128)
    for channel in range(len(lags)):
        rate += ensemble.chances[channel] * math.log1p(snr[channel]) / math.log(2)
        pull = ensemble.chances[channel] / (1 + snr[channel]) / math.log(2)
        for lag in range(len(mixed)):
            mixed[lag] += pull * lags[channel, lag]
    gradient = mixed[0].real * weights
    for m in range(len(weights)):
        for n in range(m + 1, len(weights)):
            entry = mixed[offsets[m, n]]
            gradient[m] += entry * weights[n]
            gradient[n] += entry.conjugate() * weights[m]
    return rate, gradient
