"""The block of cells that one station's map covers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beamckm_ros.site import Area, Station


class Grid(NamedTuple):
    """Cells [layer, north, east] from a south-west corner, on horizontal planes."""

    west_m: float
    south_m: float
    cell_m: float
    columns: int
    rows: int
    heights_m: NDArray[np.float64]  # ascending

    @classmethod
    def around(cls, station: Station, area: Area, heights_m: ArrayLike | None = None) -> "Grid":
        """The area's cells within the station's range."""
        corner_m = station.position_m[:2] + area.size_m / 2
        first = np.clip(np.floor((corner_m - station.range_m) / area.cell_m), 0, area.cells)
        last = np.clip(np.ceil((corner_m + station.range_m) / area.cell_m), 0, area.cells)
        west_m, south_m = (first * area.cell_m - area.size_m / 2).tolist()
        columns, rows = (last - first).astype(int).tolist()
        layers_m = area.heights_m if heights_m is None else np.sort(np.asarray(heights_m, float))
        return cls(west_m, south_m, area.cell_m, columns, rows, layers_m)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.heights_m), self.rows, self.columns

    @property
    def bounds_m(self) -> NDArray[np.float64]:
        """(west, south, east, north)."""
        corner_m = np.array([self.west_m, self.south_m])
        return np.r_[corner_m, corner_m + self.cell_m * np.array([self.columns, self.rows])]

    def bounds_with(self, position_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """The bounds, stretched to take in a station that stands outside them."""
        low_m, high_m = self.bounds_m.reshape(2, 2)
        return np.r_[np.minimum(low_m, position_m[:2]), np.maximum(high_m, position_m[:2])]

    def centres_m(self, up_m: float) -> NDArray[np.float64]:
        """[north, east, 3]."""
        east_m = self.west_m + (np.arange(self.columns) + 0.5) * self.cell_m
        north_m = self.south_m + (np.arange(self.rows) + 0.5) * self.cell_m
        return np.stack(np.broadcast_arrays(east_m, north_m[:, None], up_m), axis=-1)
