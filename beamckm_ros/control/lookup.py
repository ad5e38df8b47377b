"""Reading a station's field at a cloud of points, as an `Ensemble` and beams to start SCA from."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.maps.field import BEAMWIDTH_STEP, DB_STEP, NO_PATH, Field
from beamckm_ros.radio.arrays import Weights, element_phases, wide_beam
from beamckm_ros.radio.compiled import inlined
from beamckm_ros.radio.covariance import add_path, lag_count, lag_offsets
from beamckm_ros.radio.hardware import codebook, phase_levels
from beamckm_ros.site import Station

FAINTEST_SNR_DB = -22.0  # of a path under its own best beam; fainter ones change no decision
RANGE_DB = 25.0  # nor do paths this far below a cell's strongest
NEPERS_PER_DB = math.log(10) / 10
Floats = NDArray[np.float64]


class Radio(NamedTuple):
    """A station and its field, flat and in plain arrays: numba takes these in fastest."""

    packed: NDArray[np.int16]  # [cell, path, 4]
    corner_m: Floats  # of the first cell
    pitch_m: Floats  # (east, north, up) between cells
    counts: NDArray[np.int64]  # likewise
    phases: Floats
    offsets: NDArray[np.int64]
    wide: Weights
    codebook: Weights
    phase_levels: int
    columns: int
    rows: int
    lags: int
    budget_db: float  # SNR at a gain of 0 dB

    @classmethod
    def of(cls, station: Station, field: Field, noise_dbm: float) -> "Radio":
        grid, array = field.grid, station.array
        layer_m = np.ptp(grid.heights_m) / (len(grid.heights_m) - 1) if grid.shape[0] > 1 else 1.0
        packed = field.packed.reshape(-1, *field.packed.shape[-2:])
        packed.flags.writeable = False  # as a cached field is, so that one compilation serves all
        return cls(
            packed,
            np.array([grid.west_m, grid.south_m, grid.heights_m[0] - layer_m / 2]),
            np.array([grid.cell_m, grid.cell_m, layer_m]),
            np.array(grid.shape[::-1]),
            element_phases(array),
            lag_offsets(array),
            wide_beam(array),
            codebook(array, station.hardware),
            phase_levels(station.hardware),
            array.columns,
            array.rows,
            lag_count(array),
            station.power_dbm - noise_dbm,
        )


@inlined
def cell_at(radio: Radio, east_m: float, north_m: float, up_m: float) -> int:
    """The nearest cell."""
    cell = 0
    for axis, at_m in ((2, up_m), (1, north_m), (0, east_m)):
        place = (at_m - radio.corner_m[axis]) / radio.pitch_m[axis]
        cell = cell * radio.counts[axis] + int(min(max(place, 0.0), radio.counts[axis] - 1.0))
    return cell


@inlined
def separation2(radio: Radio, left: float, up: float) -> float:
    """A difference of direction, squared. The array cannot tell one from its grating lobes."""
    left -= radio.columns * round(left / radio.columns)
    up -= radio.rows * round(up / radio.rows)
    return left * left + up * up


@inlined
def path_in(
    radio: Radio, corrections: Floats, cell: int, path: int
) -> tuple[float, float, float, float]:
    """(SNR in dB at one element, left, up, spread), after the [n, (left, up, dB)] corrections."""
    packed = radio.packed
    left, up = packed[cell, path, 1] * BEAMWIDTH_STEP, packed[cell, path, 2] * BEAMWIDTH_STEP
    snr_db = packed[cell, path, 0] * DB_STEP + radio.budget_db
    for lobe in range(len(corrections)):
        if corrections[lobe, 2]:
            apart = separation2(radio, left - corrections[lobe, 0], up - corrections[lobe, 1])
            snr_db += corrections[lobe, 2] * max(1 - 0.6 * apart, 0.0)
    return snr_db, left, up, packed[cell, path, 3] * BEAMWIDTH_STEP


@njit(cache=True, fastmath=True)
def read_cells(
    radio: Radio, corrections: Floats, points_m: Floats
) -> tuple[NDArray[np.complex128], NDArray[np.int64], Floats]:
    """The distinct cells at [n, 3] points.

    Returns their lags, which of them each point is in, and each one's strongest path as
    (left, up, SNR in dB).
    """
    cells, member, count = np.empty(len(points_m), np.int64), np.empty(len(points_m), np.int64), 0
    for point in range(len(points_m)):
        cells[count] = cell_at(radio, points_m[point, 0], points_m[point, 1], points_m[point, 2])
        member[point] = 0
        while cells[member[point]] != cells[count]:
            member[point] += 1
        count += member[point] == count
    lags, peaks = np.zeros((count, radio.lags), np.complex128), np.zeros((count, 3))
    faintest_db = FAINTEST_SNR_DB - 10 * math.log10(radio.columns * radio.rows)
    for row in range(count):
        peaks[row, 2] = faintest_db
        for path in range(radio.packed.shape[1]):
            if radio.packed[cells[row], path, 0] == NO_PATH:
                continue
            snr_db, left, up, spread = path_in(radio, corrections, cells[row], path)
            if snr_db > max(faintest_db, peaks[row, 2] - RANGE_DB):
                snr = math.exp(NEPERS_PER_DB * snr_db)
                add_path(lags[row], radio.columns, radio.rows, snr, left, up, spread)
                if snr_db > peaks[row, 2] and spread < 1:
                    peaks[row, 0], peaks[row, 1], peaks[row, 2] = left, up, snr_db
    return lags, member, peaks


@njit(cache=True, fastmath=True)
def starting_beams(radio: Radio, peaks: Floats, merit: Floats, last: Weights, most: int) -> Weights:
    """The last beam, then beams along up to `most` distinct peaks, best `merit` first."""
    beams, count, merit = np.empty((most + 1, len(last)), np.complex128), 1, merit.copy()
    for element in range(len(last)):
        beams[0, element] = last[element]
    while count <= most and merit.max() > 0:
        best = merit.argmax()
        left, up = peaks[best, 0], peaks[best, 1]
        for element in range(len(last)):
            phase = left * radio.phases[0, element] + up * radio.phases[1, element]
            beams[count, element] = cmath.rect(len(last) ** -0.5, -phase)
        for other in range(len(peaks)):
            if separation2(radio, peaks[other, 0] - left, peaks[other, 1] - up) < 0.3:
                merit[other] = 0
        count += 1
    return beams[:count]
