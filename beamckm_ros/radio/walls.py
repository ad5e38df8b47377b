"""Walls sorted into square bins, for finding the next one along a ray."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.radio.compiled import inlined, kernel

BIN_M = 10.0


class WallIndex(NamedTuple):
    """Bin `north * columns + east` holds `binned[starts[bin]:starts[bin + 1]]`, tallest first."""

    binned: NDArray[np.float64]  # [entry, (east, north, end east, end north, height)]
    starts: NDArray[np.int64]
    west_m: float
    south_m: float
    columns: int
    rows: int
    tallest_m: float

    @classmethod
    def of(cls, walls: NDArray[np.float64], bounds_m: NDArray[np.float64]) -> "WallIndex":
        """Index the walls within (west, south, east, north). Rays end at those bounds."""
        columns, rows = np.ceil((bounds_m[2:] - bounds_m[:2]) / BIN_M).astype(int).tolist()
        # Each wall goes in every bin that its bounding box touches.
        ends = (walls[:, :4].reshape(-1, 2, 2) - bounds_m[:2]) / BIN_M
        first = np.maximum(np.ceil(ends.min(axis=1)) - 1, 0).astype(int)
        last = np.minimum(np.floor(ends.max(axis=1)), (columns - 1, rows - 1)).astype(int)
        across, along = np.maximum(last - first + 1, 0).T
        wall = np.repeat(np.arange(len(walls)), across * along)
        north, east = np.divmod(np.arange(len(wall)) - np.searchsorted(wall, wall), across[wall])
        home = (first[wall, 1] + north) * columns + first[wall, 0] + east
        order = np.lexsort((-walls[wall, 4], home))
        starts = np.searchsorted(home[order], np.arange(rows * columns + 1))
        tallest_m = float(walls[:, 4].max(initial=0))
        return cls(walls[wall[order]], starts, bounds_m[0], bounds_m[1], columns, rows, tallest_m)


@inlined
def first_crossing(offset: float, pace: float) -> tuple[int, float, float, int]:
    """Walking one axis of a grid, in cells: (cell, time of the next, time across one, step)."""
    cell = math.floor(offset)
    if abs(pace) < 1e-12:
        return cell, 1e30, 1e30, 0
    return cell, (cell + (pace > 0) - offset) / pace, 1 / abs(pace), 1 if pace > 0 else -1


@inlined
def within(
    offset: float, pace: float, size: float, begin: float, end: float
) -> tuple[float, float]:
    """Narrow [begin, end] to where offset + t·pace lies in [0, size]."""
    if abs(pace) < 1e-12:
        return begin, end
    first, last = -offset / pace, (size - offset) / pace
    return max(begin, min(first, last)), min(end, max(first, last))


@kernel
def next_wall(
    index: WallIndex, x: float, y: float, z: float, dx: float, dy: float, slope: float, limit: float
) -> tuple[float, int]:
    """(horizontal distance, entry) of the first wall that a ray does not clear.

    (dx, dy) is a unit vector. With no such wall the entry is -1, and the distance is `limit`.
    """
    east, east_at, east_gap, east_step = first_crossing((x - index.west_m) / BIN_M, dx / BIN_M)
    north, north_at, north_gap, north_step = first_crossing((y - index.south_m) / BIN_M, dy / BIN_M)
    walls, entered, nearest, found = index.binned, 0.0, limit, -1
    while 0 <= east < index.columns and 0 <= north < index.rows and entered < nearest:
        leaves = min(east_at, north_at)
        lowest = z + slope * (entered if slope > 0 else leaves)
        if slope >= 0 and lowest > index.tallest_m:
            break
        home = north * index.columns + east
        for wall in range(index.starts[home], index.starts[home + 1]):
            if walls[wall, 4] <= lowest:
                break
            to_x, to_y = walls[wall, 0] - x, walls[wall, 1] - y
            side = to_x * dy - to_y * dx
            end_side = (walls[wall, 2] - x) * dy - (walls[wall, 3] - y) * dx
            if (side > 0) == (end_side > 0):
                continue
            run_x, run_y = walls[wall, 2] - walls[wall, 0], walls[wall, 3] - walls[wall, 1]
            # Where walls coincide, the ray leaves one building before it meets the next.
            at = (to_x * run_y - to_y * run_x) / (side - end_side) - (0.01 if side > 0 else 0.0)
            if 1e-6 < at < nearest and z + slope * at < walls[wall, 4]:
                nearest, found = at, wall
        entered = leaves
        if east_at < north_at:
            east, east_at = east + east_step, east_at + east_gap
        else:
            north, north_at = north + north_step, north_at + north_gap
    return nearest, found


@njit(cache=True, nogil=True)
def visible(
    index: WallIndex, source_m: NDArray[np.float64], points_m: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Whether each [n, 3] point has a line of sight to the source."""
    seen = np.empty(len(points_m), np.bool_)
    x, y, z = source_m
    for i in range(len(points_m)):
        dx, dy, dz = points_m[i, 0] - x, points_m[i, 1] - y, points_m[i, 2] - z
        run = max(math.hypot(dx, dy), 1e-9)
        seen[i] = next_wall(index, x, y, z, dx / run, dy / run, dz / run, run)[1] < 0
    return seen
