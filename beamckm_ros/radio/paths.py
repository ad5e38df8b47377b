"""A cell's channel as a few paths, and gathering rays into them.

A path is four numbers: its power gain, its direction of departure (left, up) and the standard
deviation of that direction, the last three in beamwidths. Paths add in power.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.radio.arrays import beamwidth_axes
from beamckm_ros.radio.compiled import inlined, kernel
from beamckm_ros.site import Array, Station
from beamckm_ros.site.frames import panel_axes

POWER, LEFT, UP, SPREAD = range(4)
PATHS = 8  # kept for each cell; the last holds whatever the others leave
SLOTS = 16  # told apart while gathering
SAME_PATH = 0.45  # rays within this many beamwidths of a path belong to it

Paths = NDArray[np.float32]  # [..., path, 4]
Sums = NDArray[np.float32]  # [cell, slot, (power, mean left, mean up, power × squared distance)]


class Antenna(NamedTuple):
    """A station as the compiled loops need it."""

    position_m: NDArray[np.float64]
    axes: NDArray[np.float64]  # rows: boresight, left, up
    beamwidth_axes: NDArray[np.float64]
    sectored: bool

    @classmethod
    def of(cls, station: Station) -> "Antenna":
        axes = panel_axes(station.heading_deg, station.tilt_deg)
        sectored = station.array.element == "3gpp"
        return cls(station.position_m, axes, beamwidth_axes(station), sectored)


@inlined
def departure(antenna: Antenna, x: float, y: float, z: float) -> tuple[float, float, float]:
    """(element gain, left, up) for a unit direction. The sector is TR 38.901's, table 7.3-1."""
    gain = 1.0
    if antenna.sectored:
        a = antenna.axes
        ahead = a[0, 0] * x + a[0, 1] * y + a[0, 2] * z
        side = a[1, 0] * x + a[1, 1] * y + a[1, 2] * z
        above = a[2, 0] * x + a[2, 1] * y + a[2, 2] * z
        off_rad2 = math.atan2(side, ahead) ** 2 + math.asin(min(max(above, -1.0), 1.0)) ** 2
        gain = 10 ** ((8 - min(12 * off_rad2 / math.radians(65) ** 2, 30)) / 10)
    b = antenna.beamwidth_axes
    return gain, b[0, 0] * x + b[0, 1] * y + b[0, 2] * z, b[1, 0] * x + b[1, 1] * y + b[1, 2] * z


@njit(cache=True)
def element_gain(antenna: Antenna, directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """One element's power gain along each [n, 3] unit direction."""
    gains = np.empty(len(directions))
    for i in range(len(directions)):
        gains[i] = departure(antenna, directions[i, 0], directions[i, 1], directions[i, 2])[0]
    return gains


def empty_sums(cells: int) -> Sums:
    return np.zeros((cells, SLOTS, 4), np.float32)


@inlined
def _merge(
    sums: Sums, cell: int, slot: int, power: float, left: float, up: float, scatter: float
) -> None:
    """Add to a slot, keeping the total power and the mean and variance of direction."""
    held = sums[cell, slot, POWER]
    share = power / (held + power)
    d_left, d_up = left - sums[cell, slot, LEFT], up - sums[cell, slot, UP]
    sums[cell, slot, POWER] = held + power
    sums[cell, slot, LEFT] += share * d_left
    sums[cell, slot, UP] += share * d_up
    sums[cell, slot, SPREAD] += scatter + held * share * (d_left * d_left + d_up * d_up)


@inlined
def gather(sums: Sums, cell: int, power: float, left: float, up: float, variance: float) -> int:
    """Add a ray to the cell's path in that direction, or start one. Returns its slot."""
    rest = SLOTS - 1
    if not power > 1e-24:
        return rest
    chosen, weakest = rest, 0
    for slot in range(rest):
        held = sums[cell, slot, POWER]
        d_left, d_up = left - sums[cell, slot, LEFT], up - sums[cell, slot, UP]
        if held == 0 or d_left * d_left + d_up * d_up < SAME_PATH**2:
            chosen = slot
            break
        if held < sums[cell, weakest, POWER]:
            weakest = slot
    if chosen == rest and power > 0.25 * sums[cell, weakest, POWER]:
        # One ray is only a part of its path, so it need not be the stronger to take the slot.
        chosen = weakest
        _retire(sums, cell, weakest, rest)
    _merge(sums, cell, chosen, power, left, up, power * variance)
    return chosen


@inlined
def gather_path(
    sums: Sums, cell: int, power: float, left: float, up: float, variance: float, wide: bool
) -> int:
    """As `gather`. A wide lobe goes with the rest, since it would blur any sharp path."""
    if not wide:
        return gather(sums, cell, power, left, up, variance)
    if power > 0:
        _merge(sums, cell, SLOTS - 1, power, left, up, power * variance)
    return SLOTS - 1


@inlined
def _retire(sums: Sums, cell: int, slot: int, into: int) -> None:
    power, scatter = sums[cell, slot, POWER], sums[cell, slot, SPREAD]
    _merge(sums, cell, into, power, sums[cell, slot, LEFT], sums[cell, slot, UP], scatter)
    sums[cell, slot, POWER] = sums[cell, slot, SPREAD] = 0


@njit(cache=True, fastmath=True, nogil=True)
def _strongest(sums: Sums, count: int, axes: int) -> Paths:
    paths = np.zeros((len(sums), count, 4), np.float32)
    rest = SLOTS - 1
    for cell in range(len(sums)):
        for path in range(count):
            best = 0
            if path < count - 1:
                for slot in range(1, rest):
                    if sums[cell, slot, POWER] > sums[cell, best, POWER]:
                        best = slot
            else:
                best = rest
                for slot in range(rest):
                    if sums[cell, slot, POWER] > 0:
                        _retire(sums, cell, slot, rest)
            power = sums[cell, best, POWER]
            if power > 0:
                for part in range(3):
                    paths[cell, path, part] = sums[cell, best, part]
                paths[cell, path, SPREAD] = math.sqrt(sums[cell, best, SPREAD] / (power * axes))
                sums[cell, best, POWER] = 0
    return paths


def _axes(array: Array) -> int:
    return 2 if array.columns > 1 and array.rows > 1 else 1


def strongest(sums: Sums, array: Array, count: int = PATHS) -> Paths:
    """[cell, count, 4]: the strongest paths first, then the rest as one. Uses up `sums`."""
    return _strongest(sums, count, _axes(array))


@kernel
def _gather_paths(sums: Sums, paths: Paths, axes: int) -> None:
    for cell in range(len(paths)):
        for path in range(paths.shape[1]):
            power, left, up = paths[cell, path, 0], paths[cell, path, 1], paths[cell, path, 2]
            spread = paths[cell, path, SPREAD]
            gather_path(sums, cell, power, left, up, axes * spread**2, spread >= 2 * SAME_PATH)


def condense(paths: Paths, array: Array, count: int = PATHS) -> Paths:
    """[..., any number, 4] -> [..., count, 4], by joining paths that share a direction."""
    flat = paths.reshape(-1, *paths.shape[-2:])
    sums = empty_sums(len(flat))
    _gather_paths(sums, flat, _axes(array))
    return strongest(sums, array, count).reshape(*paths.shape[:-2], count, 4)
