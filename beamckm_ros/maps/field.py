"""One station's compiled map: a few paths in every cell, in 16-bit steps."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import LEFT, POWER, UP, Paths

DB_STEP = 1 / 128
BEAMWIDTH_STEP = 1 / 256
DARKEST = 1e-3  # a direction that one layer lacks is taken to have this share of the other's power
NO_PATH = np.iinfo(np.int16).min

Packed = NDArray[np.int16]  # [layer, north, east, path, 4]


class Field(NamedTuple):
    grid: Grid
    packed: Packed

    @property
    def volume_m(self) -> NDArray[np.float64]:
        """The lowest and the highest [(east, north, up)] that it answers for: a cell to spare."""
        grid = self.grid
        corners_m = np.c_[grid.bounds_m.reshape(2, 2), grid.heights_m[[0, -1]]]
        return corners_m + np.array([[-grid.cell_m], [grid.cell_m]])

    def paths_at(self, positions_m: NDArray[np.float64]) -> Paths:
        """[n, 3] -> [n, path, 4], between the two nearest layers. Beyond the grid there is none."""
        grid = self.grid
        place = (positions_m[:, :2] - (grid.west_m, grid.south_m)) / grid.cell_m
        size = np.array([grid.columns, grid.rows])
        reached = np.all((place >= -1) & (place <= size + 1), axis=1)
        east, north = np.clip(place, 0, size - 1).astype(int).T
        layer = np.interp(positions_m[:, 2], grid.heights_m, np.arange(len(grid.heights_m)))
        pair = np.c_[np.floor(layer), np.ceil(layer)].astype(int)
        paths = unpack(self.packed[pair, north[:, None], east[:, None]])
        paths = paths.reshape(len(paths), 2 * self.packed.shape[-2], 4)
        # Shadows have sharp edges, so the nearer layer counts for more than its share.
        rises = (layer % 1) ** 2 * (3 - 2 * (layer % 1))
        paths[..., POWER] = _between_layers(paths, rises) * reached[:, None]
        return paths


@njit(cache=True, fastmath=True)
def _between_layers(paths: Paths, rises: NDArray[np.float64]) -> NDArray[np.float32]:
    """The powers of [n, lower layer's paths then upper's, 4], a share of the way up.

    The power in each direction goes by decibels, or a lit layer would flood the shadow beside it.
    """
    powers, half = np.zeros(paths.shape[:2], np.float32), paths.shape[1] // 2
    for point, rise in enumerate(rises):
        here = paths[point]
        for path in range(2 * half):
            share = 1 - rise if path < half else rise
            if share * here[path, POWER] == 0:
                continue
            lower = upper = 0.0
            for other in range(2 * half):
                left, up = here[other, LEFT] - here[path, LEFT], here[other, UP] - here[path, UP]
                along = here[other, POWER] * max(1 - left * left - up * up, 0.0)
                lower, upper = (lower + along, upper) if other < half else (lower, upper + along)
            ratio = max(upper, DARKEST * lower) / max(lower, DARKEST * upper)
            powers[point, path] = (
                share * here[path, POWER] * ratio**rise / (1 - rise + rise * ratio)
            )
    return powers


def pack(paths: Paths) -> Packed:
    steps = paths / np.float32(BEAMWIDTH_STEP)
    steps[..., POWER] = np.log10(np.maximum(paths[..., POWER], 1e-30)) * (10 / DB_STEP)
    return np.clip(np.rint(steps, out=steps), NO_PATH, -1 - NO_PATH, out=steps).astype(np.int16)


def unpack(packed: Packed) -> Paths:
    paths = packed * np.float32(BEAMWIDTH_STEP)
    steps = packed[..., POWER]
    paths[..., POWER] = np.where(steps == NO_PATH, 0, 10 ** (steps * np.float32(DB_STEP / 10)))
    return paths
