"""Pairs of walls that may have been in line before the map went wrong.

Each building has four unknown corrections: east, north, turn and the log of its height, in units of
the map's error. Each pair has five misfits, which are linear in those. Whether a misfit ought to be
zero is for the `Aligner` to say.
"""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from beamckm_ros.site.buildings import ERROR_UNITS, Footprints, following

MISFITS = 5  # angle, gap, the shorter wall's two ends, height
PAIR_FEATURES = 24
SHORTEST_M = 1.5
SPACING_M = 5.0  # of the points by which walls find each other
NEAR_WALLS, NEAR_BUILDINGS = 5, 8

Indices = NDArray[np.intp]


class WallPairs(NamedTuple):
    walls: Indices  # [(shorter, longer), pair]
    buildings: Indices  # the same
    features: NDArray[np.float32]  # [pair, feature]; most of these no misplacement changes
    misfits: NDArray[np.float64]  # [pair, misfit], as mapped
    usable: NDArray[np.bool_]  # the same; walls at right angles share only angle and height
    slopes: sparse.csr_array  # [pair × misfit, building × 4]


class _Walls:
    """Points are complex: east + j·north."""

    def __init__(self, footprints: Footprints) -> None:
        walls, owner = footprints.walls()
        ends = walls[:, :4].reshape(-1, 2, 2) @ [1, 1j]
        span, after = ends[:, 1] - ends[:, 0], following(walls)
        beside = np.c_[np.argsort(after), after]
        kept = np.abs(span) > SHORTEST_M
        self.ends, self.owner, self.length_m = ends[kept], owner[kept], np.abs(span[kept])
        self.along = span[kept] / self.length_m
        self.bends = (np.angle(span[beside] / span[:, None]) * [-1, 1])[kept]  # at each end
        self.beside_m = np.abs(span[beside])[kept]


def _nearest(points: NDArray[np.complex128], count: int, reach: float) -> Indices:
    """[2, pair] of rows of [point, axis]."""
    flat = np.ascontiguousarray(points).view(float)
    other = KDTree(flat).query(flat, range(1, count + 2), distance_upper_bound=reach)[1]
    one, column = np.nonzero(other < len(flat))
    return np.array([one, other[one, column]])


def _candidates(walls: _Walls) -> Indices:
    """Parallel walls that nearly touch, and the longest walls of buildings that are nearly square
    to each other. A degree counts as a metre."""
    counts = np.ceil(walls.length_m / SPACING_M).astype(int) + 1
    wall = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(wall)) - np.searchsorted(wall, wall)) / (counts - 1)[wall]
    places = walls.ends[wall, 0] + share * (walls.length_m * walls.along)[wall]
    bearings = np.degrees(1) * walls.along[wall] ** 2 / 2
    touching = _nearest(np.c_[places, bearings], NEAR_WALLS + 1, 7.0)
    order = np.lexsort((-walls.length_m, walls.owner))
    longest = order[np.unique(walls.owner[order], return_index=True)[1]]
    bearings = np.degrees(1) * walls.along[longest] ** 4 / 4
    square = _nearest(np.c_[walls.ends[longest].mean(axis=1) / 8, bearings], NEAR_BUILDINGS, 15.0)
    pairs = np.sort(np.c_[wall[touching], longest[square]], axis=0)
    pairs = pairs[:, walls.owner[pairs[0]] != walls.owner[pairs[1]]]
    pairs = np.array(np.divmod(np.unique(pairs[0] * len(counts) + pairs[1]), len(counts)))
    return np.where(walls.length_m[pairs[0]] > walls.length_m[pairs[1]], pairs[::-1], pairs)


def _closeness(difference: NDArray[np.float64], unit: float) -> NDArray[np.float64]:
    return np.asarray(np.log1p(np.abs(difference) / unit) / 2 - 1)


def wall_pairs(footprints: Footprints, map_error: float) -> WallPairs:
    walls = _Walls(footprints)
    short, long = pairs = _candidates(walls)
    buildings, pair = walls.owner[pairs], np.arange(len(short))[:, None]
    turn = walls.along[long] / walls.along[short]
    parallel, skew_rad = np.abs(turn.real) > 0.7, np.angle(turn**4) / 4
    # From here on the shorter wall runs from 0 along the real axis, with its building above it.
    origin, along = walls.ends[short, :1], walls.along[short, None]
    own, other = ((walls.ends[side] - origin) / along for side in pairs)
    match = np.abs((own[:, :, None] - other[:, None]).real).argmin(axis=2)
    mine = np.argsort(np.abs((other[pair, match] - own).real), axis=1)  # the better end first
    theirs = match[pair, mine]
    first = np.maximum(other.real.min(axis=1), 0)
    last = np.minimum(other.real.max(axis=1), walls.length_m[short])
    middle = (first + last) / 2
    gap_m = other[:, 0].imag + (middle - other[:, 0].real) * np.tan(skew_rad)

    log_heights = np.log(footprints.heights_m)[buildings]
    offsets_m = np.c_[gap_m, (other[pair, theirs] - own[pair, mine]).real * (2 * mine - 1)]
    misfits = np.c_[skew_rad, offsets_m, log_heights[1] - log_heights[0]]
    misfits /= map_error * ERROR_UNITS[[2, 0, 0, 0, 3]]
    usable = np.ones(misfits.shape, bool)
    usable[:, 1:4] = parallel[:, None] & (np.abs(misfits[:, 1:4]) < 8)

    # An offset is measured at a point, in a direction. Turning a building moves that point too.
    points = origin + along * np.c_[middle, own[pair, mine]]
    directions = along * np.c_[np.full(len(pair), 1j), 2 * mine - 1]
    centres = shapely.get_coordinates(shapely.centroid(footprints.outlines)) @ [1, 1j]
    slopes = np.zeros((len(pair), MISFITS, 2, 4))
    slopes[:, 0, :, 2] = slopes[:, 4, :, 3] = 1
    for side, building in enumerate(buildings):
        lever = 1j * (points - centres[building, None]) * ERROR_UNITS[2] / ERROR_UNITS[0]
        slopes[:, 1:4, side, :3] = np.dstack(
            [directions.real, directions.imag, (lever / directions).real]
        )
    slopes *= usable[:, :, None, None] * np.array([[-1], [1]])
    at, misfit, whose, unknown = entries = np.nonzero(slopes)
    matrix = sparse.csr_array(
        (slopes[entries], (at * MISFITS + misfit, 4 * buildings[whose, at] + unknown)),
        shape=(misfits.size, 4 * len(footprints)),
    )

    bends, beside_m = (
        (values[short[:, None], mine], values[long[:, None], theirs])
        for values in (walls.bends, walls.beside_m)
    )
    lengths_m = walls.length_m[pairs]
    features = np.c_[
        np.log(lengths_m.T / 8),
        np.log(shapely.area(footprints.outlines)[buildings].T / 100 + 0.01) / 2,
        log_heights.T - 3,
        _closeness(lengths_m[1] - lengths_m[0], 0.02),
        np.round(turn.real),
        np.arcsinh((last - first) / 3) / 2,
        _closeness(np.pi - bends[0] - bends[1], 0.004),  # a front that runs on
        _closeness(np.abs(bends[0]) - np.abs(bends[1]), 0.004),  # the same corner
        _closeness(beside_m[0] - beside_m[1], 0.02),
        _closeness(np.abs(bends[0]) - np.pi / 2, 0.004),
        _closeness(np.abs(bends[1]) - np.pi / 2, 0.004),
        np.sign(bends[0][:, 0]),
        np.sign(bends[1][:, 0]),
        mine[:, 0] == theirs[:, 0],
        theirs[:, 0] == theirs[:, 1],
        np.full(len(pair), np.log(map_error)),
    ]
    return WallPairs(
        pairs, buildings, features.astype(np.float32), misfits * usable, usable, matrix
    )
