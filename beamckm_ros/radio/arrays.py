"""Antenna arrays and their beams.

The field sent towards the unit direction k is Σₙ wₙ·exp(+j2π·rₙ·k/λ). Elements are numbered down
each column, and columns run to the left as seen along the boresight, as in Sionna RT.

A direction of departure is kept as (left, up) in *beamwidths*: its cosine along that axis of the
array, times the aperture in wavelengths. Neighbouring DFT beams are 1 apart on any array, and an
axis with a single element always reads 0.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beamckm_ros.site import Array, Station
from beamckm_ros.site.frames import panel_axes

LIGHT_MPS = 299_792_458.0
LOST_SNR_DB = -6.0  # at this SNR a link carries nothing, and a receiver reads no lower

Weights = NDArray[np.complex128]


def beamwidth_axes(station: Station) -> NDArray[np.float64]:
    """[2, 3]: takes a unit direction in the site's frame to (left, up) in beamwidths."""
    counts = np.array([station.array.columns, station.array.rows])
    aperture = np.where(counts > 1, counts * station.array.spacing, 0)
    return aperture[:, None] * panel_axes(station.heading_deg, station.tilt_deg)[1:]


def direction_to(station: Station, positions_m: ArrayLike) -> NDArray[np.float64]:
    """[..., 3] positions -> [..., 2] straight-line directions in beamwidths."""
    offset_m = np.asarray(positions_m) - station.position_m
    distance_m = np.maximum(np.linalg.norm(offset_m, axis=-1, keepdims=True), 1e-9)
    return np.asarray(offset_m / distance_m @ beamwidth_axes(station).T)


@cache
def element_phases(array: Array) -> NDArray[np.float64]:
    """[2, element]: radians of phase for each beamwidth to the left, and up."""
    column, row = np.divmod(np.arange(array.size), array.rows)
    return 2 * np.pi * np.array([column / array.columns, -row / array.rows])


def steer(array: Array, direction: ArrayLike) -> Weights:
    """[..., 2] directions in beamwidths -> [..., element] unit-power beams."""
    return np.exp(-1j * (np.asarray(direction) @ element_phases(array))) / np.sqrt(array.size)


def point_at(station: Station, position_m: ArrayLike) -> Weights:
    """The beam along the straight line to each [..., 3] position."""
    return steer(station.array, direction_to(station, position_m))


def dft_directions(array: Array) -> NDArray[np.float64]:
    """[beam, 2]: one direction for each element, a beamwidth apart."""
    column, row = np.divmod(np.arange(array.size), array.rows)
    return np.c_[column - array.columns // 2, row - array.rows // 2].astype(float)


def wide_beam(array: Array) -> Weights:
    """A constant-modulus chirp, which spreads the power over every direction."""
    column, row = np.divmod(np.arange(array.size), array.rows)
    phase = np.pi * (column**2 / array.columns + row**2 / array.rows)
    return np.asarray(np.exp(1j * phase) / np.sqrt(array.size))


def random_beams(array: Array, count: int, rng: np.random.Generator) -> Weights:
    """[count, element] unit-power beams, each steered or arbitrary by the toss of a coin."""
    steered = steer(array, rng.uniform(-0.5, 0.5, (count, 2)) * (array.columns, array.rows))
    wild = rng.normal(size=(count, array.size, 2)) @ [1, 1j]
    wild /= np.linalg.norm(wild, axis=1, keepdims=True)
    return np.where(rng.random((count, 1)) < 0.5, steered, wild)
