"""One station's compiled map: a few paths in every cell, in 16-bit steps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import POWER, Paths

DB_STEP = 1 / 128
BEAMWIDTH_STEP = 1 / 256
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
        shares = np.c_[1 - layer % 1, layer % 1]
        # Total power goes by decibels, or a lit layer would flood the shadow beside it.
        totals = paths[..., POWER].sum(axis=-1).astype(float)
        totals = np.maximum(totals, 1e-3 * totals.max(axis=1, keepdims=True) + 1e-30)
        scale = np.prod(totals**shares, axis=1) / np.sum(totals * shares, axis=1) * reached
        paths[..., POWER] *= (scale[:, None] * shares)[..., None]
        return paths.reshape(len(paths), 2 * self.packed.shape[-2], 4)


def pack(paths: Paths) -> Packed:
    steps = paths / np.float32(BEAMWIDTH_STEP)
    steps[..., POWER] = np.log10(np.maximum(paths[..., POWER], 1e-30)) * (10 / DB_STEP)
    return np.clip(np.rint(steps, out=steps), NO_PATH, -1 - NO_PATH, out=steps).astype(np.int16)


def unpack(packed: Packed) -> Paths:
    paths = packed * np.float32(BEAMWIDTH_STEP)
    steps = packed[..., POWER]
    paths[..., POWER] = np.where(steps == NO_PATH, 0, 10 ** (steps * np.float32(DB_STEP / 10)))
    return paths
