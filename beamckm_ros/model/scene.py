"""What the model is told about one station and one layer, apart from the beam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio import prior
from beamckm_ros.radio.compiled import inlined, kernel
from beamckm_ros.radio.ensemble import MEAN_PATHS, consensus
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import LEFT, PATHS, POWER, SPREAD, UP, Paths
from beamckm_ros.site import Array, Station
from beamckm_ros.site.buildings import Footprints

# A cell's candidate paths: the median of the plausible cities' priors; their mean, which also holds
# the near misses; the straight line; and all directions.
PRIOR = slice(0, PATHS)
NEAR = slice(PATHS, PATHS + MEAN_PATHS)
DIRECT, EVERYWHERE = NEAR.stop, NEAR.stop + 1
CANDIDATES = EVERYWHERE + 1
SHADOW = 1e-4  # the last two candidates start at this share of free space

# Powers are relative to the gain at 1 m, which makes them the same on every carrier.
FAINTEST = 3e-11
LEVEL_CENTRE_DB, LEVEL_UNIT_DB = -70.0, 20.0
PLANES, PATH_FEATURES = 12, 7

Floats = NDArray[np.float32]


@inlined
def level(power: float) -> float:
    """A power on the logarithmic scale that the network sees, about -2 to 2."""
    return (10 / math.log(10) * math.log(power + FAINTEST) - LEVEL_CENTRE_DB) / LEVEL_UNIT_DB


@dataclass(frozen=True)
class Scene:
    """Arrays are [north, east, ...]."""

    array: Array
    paths: Paths  # the candidates
    geometry: Floats  # (roof height above the layer, distance to the station, sine of elevation)
    carrier_hz: float
    map_error: float  # as in `Footprints.perturbed`

    def crop(self, north: slice, east: slice) -> "Scene":
        return replace(self, paths=self.paths[north, east], geometry=self.geometry[north, east])

    def planes(self) -> Floats:
        """[plane, north, east]. The paper's model sees the first two, and the beam's prior."""
        above_m, distance_m, elevation = np.moveaxis(self.geometry, -1, 0)
        powers = np.empty((5, above_m.size), np.float32)
        _cell_levels(np.ascontiguousarray(self.paths).reshape(-1, CANDIDATES, 4), powers)
        planes = np.broadcast_arrays(
            np.arcsinh(above_m / 10) / 2,
            np.log(distance_m / 150),
            3 * elevation - 1,
            *powers.reshape(-1, *above_m.shape),
            2 * math.sqrt(self.map_error) - 1,
            math.log10(self.carrier_hz / 2.4e9),
            math.log2(self.array.columns / 16) / 2,
            math.log2(self.array.rows) / 2,
        )
        return np.array(planes, np.float32)


def scenes_of(
    cities: Sequence[Footprints],
    station: Station,
    grid: Grid,
    carrier_hz: float,
    map_error: float,
    prior_name: str = "multipath",
) -> list[Scene]:
    """One scene for each of the grid's layers. The likeliest city comes first."""
    footprints, paths = cities[0], np.zeros((*grid.shape, CANDIDATES, 4), np.float32)
    if prior_name == "multipath":
        # The more the cities differ, the less the noise of their rays matters.
        density = float(np.interp(map_error, (0, 0.3), (2, 0.5)))
        agreed = consensus(cities, station, grid, carrier_hz, density)
        paths[..., PRIOR, :], paths[..., NEAR, :] = agreed
    else:
        paths[..., :1, :] = prior.line_of_sight(footprints, station, grid, carrier_hz)
    roof_m = footprints.roof_m(grid.centres_m(0)[..., :2])
    scenes = []
    for layer, up_m in zip(paths, grid.heights_m, strict=True):
        centres_m = grid.centres_m(up_m)
        layer[..., DIRECT:, :] = prior.free_space(station, carrier_hz, centres_m)
        layer[..., DIRECT:, POWER] *= SHADOW
        layer[..., DIRECT:, SPREAD] = (0.15, 30)
        layer[..., POWER] /= prior.gain_at_1_m(carrier_hz)
        distance_m = np.maximum(np.linalg.norm(centres_m - station.position_m, axis=-1), 1)
        geometry = np.dstack(
            [roof_m - up_m, distance_m, (up_m - station.position.up_m) / distance_m]
        )
        scenes.append(
            Scene(station.array, layer, geometry.astype(np.float32), carrier_hz, map_error)
        )
    return scenes


def path_features(paths: Paths) -> Floats:
    """[cell, candidate, 4] -> [cell, candidate, feature]."""
    features = np.zeros((len(paths), CANDIDATES, PATH_FEATURES), np.float32)
    _describe_paths(paths, features)
    return features


@inlined
def _separation2(paths: Paths, cell: int, one: int, other: int) -> float:
    left = paths[cell, one, LEFT] - paths[cell, other, LEFT]
    up = paths[cell, one, UP] - paths[cell, other, UP]
    return float(left * left + up * up)


@inlined
def _power_along(paths: Paths, cell: int, path: int, first: int, last: int) -> float:
    """The power of candidates `first` to `last` that leaves in about this path's direction."""
    power = 0.0
    for other in range(first, last):
        if paths[cell, other, POWER] > 0 and paths[cell, other, SPREAD] < 1:
            closeness = max(1 - 2 * _separation2(paths, cell, path, other), 0.0)
            power += paths[cell, other, POWER] * closeness
    return power


@inlined
def _total(paths: Paths, cell: int, first: int, last: int) -> float:
    power = 0.0
    for path in range(first, last):
        power += paths[cell, path, POWER]
    return power


@kernel
def _cell_levels(paths: Paths, levels: Floats) -> None:
    for cell in range(len(paths)):
        levels[0, cell] = level(_total(paths, cell, 0, PATHS))
        levels[1, cell] = level(_total(paths, cell, PATHS, DIRECT))
        levels[2, cell] = level(_power_along(paths, cell, DIRECT, 0, PATHS))
        levels[3, cell] = level(_power_along(paths, cell, DIRECT, PATHS, DIRECT))
        levels[4, cell] = level(paths[cell, DIRECT, POWER] / SHADOW)


@kernel
def _describe_paths(paths: Paths, features: Floats) -> None:
    for cell in range(len(paths)):
        free = level(paths[cell, DIRECT, POWER] / SHADOW)
        for path in range(CANDIDATES):
            if paths[cell, path, POWER] > 0:
                own = level(paths[cell, path, POWER])
                exact = level(_power_along(paths, cell, path, 0, PATHS))
                near = level(_power_along(paths, cell, path, PATHS, DIRECT))
                bend = _separation2(paths, cell, path, DIRECT)
                spread = paths[cell, path, SPREAD]
                features[cell, path, 0] = own
                features[cell, path, 1] = own - free + 1
                features[cell, path, 2] = exact - own
                features[cell, path, 3] = near - own
                features[cell, path, 4] = min(max(5 * (near - exact), -1.0), 1.0)
                features[cell, path, 5] = 1 / (1 + 2 * bend)
                features[cell, path, 6] = 2 * spread / (spread + 0.2) - 1
