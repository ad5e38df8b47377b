"""From paths to what a beam gets: gain = wᴴRw.

On a uniform array an entry of R depends only on the offset between its two elements, so R is kept
as one *lag* for each offset, and gain is a dot product of those with the beam's autocorrelation.
"""

import cmath
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio.arrays import steer
from beamckm_ros.radio.compiled import kernel
from beamckm_ros.radio.paths import POWER, Paths
from beamckm_ros.site import Array


def lag_count(array: Array) -> int:
    return (array.columns - 1) * (2 * array.rows - 1) + array.rows


@cache
def lag_offsets(array: Array) -> NDArray[np.int64]:
    """[m, n]: the lag of R[m, n]. A negative one is the conjugate of its opposite."""
    column, row = np.divmod(np.arange(array.size), array.rows)
    code = column * (2 * array.rows - 1) + row
    return np.asarray(code[None, :] - code[:, None])


@cache
def pair_sums(array: Array) -> NDArray[np.float32]:
    """[m·n, lag]: sums the products wₘ·conj(wₙ) into a beam's autocorrelation."""
    lag = np.arange(lag_count(array))
    return ((lag_offsets(array).reshape(-1, 1) == lag) * np.where(lag, 2, 1)).astype(np.float32)


@kernel
def add_path(
    lags: NDArray[np.complex128], columns: int, rows: int,
    power: float, left: float, up: float, spread: float,
) -> None:  # fmt: skip
    """Add one path, as a Gaussian lobe of directions, to the lags of R."""
    blur = -2 * (math.pi * spread) ** 2
    # Each term is the last times a ratio, which itself shrinks by a constant factor.
    column_fade = math.exp(blur / columns**2)
    column_ratio = cmath.rect(column_fade, 2 * math.pi * left / columns)
    row_fade = math.exp(blur / rows**2) if rows > 1 else 1.0
    first_row_ratio = cmath.rect(row_fade, -2 * math.pi * up / rows) if rows > 1 else 1 + 0j
    term = power + 0j
    for column in range(columns):
        middle = column * (2 * rows - 1)
        lags[middle] += term
        factor, row_ratio = 1 + 0j, first_row_ratio
        for row in range(1, rows):
            factor *= row_ratio
            row_ratio *= row_fade**2
            lags[middle + row] += term * factor
            if column:
                lags[middle - row] += term * factor.conjugate()
        term *= column_ratio
        column_ratio *= column_fade**2


@kernel
def _lags(paths: Paths, columns: int, rows: int, lags: NDArray[np.complex128]) -> None:
    for cell in range(len(paths)):
        for path in paths[cell]:
            if path[0] > 0:
                add_path(lags[cell], columns, rows, path[0], path[1], path[2], path[3])


def lags_of(paths: Paths, array: Array) -> NDArray[np.complex128]:
    """[..., path, 4] -> [..., lag]."""
    flat = np.ascontiguousarray(paths).reshape(-1, *paths.shape[-2:])
    lags = np.zeros((len(flat), lag_count(array)), complex)
    _lags(flat, array.columns, array.rows, lags)
    return lags.reshape(*paths.shape[:-2], lags.shape[-1])


def covariance_of(paths: Paths, array: Array) -> NDArray[np.complex128]:
    """[..., path, 4] -> [..., element, element]."""
    offsets = lag_offsets(array)
    entries = lags_of(paths, array)[..., np.abs(offsets)]
    return np.where(offsets >= 0, entries, entries.conj())


def gain_of(paths: Paths, array: Array, weights: NDArray[np.complex128]) -> NDArray[np.float64]:
    """[..., path, 4] and [beam, element] -> [..., beam] power gains."""
    pairs = (weights[:, :, None] * weights[:, None, :].conj()).reshape(len(weights), -1)
    correlation = np.ascontiguousarray(pairs @ pair_sums(array))
    return np.asarray(np.maximum(lags_of(paths, array).view(float) @ correlation.view(float).T, 0))


def peak_gain(paths: Paths, array: Array) -> NDArray[np.float64]:
    """[n, path, 4] -> [n]: the gain of a beam steered along each cell's strongest path."""
    direction = paths[np.arange(len(paths)), paths[..., POWER].argmax(axis=1), None, 1:3]
    centred = paths.copy()
    centred[..., 1:3] -= direction
    return gain_of(centred, array, steer(array, [(0.0, 0.0)]))[:, 0]
