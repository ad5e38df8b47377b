"""The physical priors: a station's paths to every cell, from the buildings alone."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.radio import edges
from beamckm_ros.radio.arrays import LIGHT_MPS, direction_to
from beamckm_ros.radio.diffraction import Rays, add_diffraction
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.materials import reflection_table
from beamckm_ros.radio.paths import Antenna, Paths, Sums, element_gain, empty_sums, strongest
from beamckm_ros.radio.reflection import add_reflections
from beamckm_ros.radio.walls import WallIndex, visible
from beamckm_ros.site import Station
from beamckm_ros.site.buildings import SURROUNDINGS_M, Footprints

RAYS_PER_FAR_CELL = 5
BLOCKED_LOSS_DB = 30.0  # what the line-of-sight prior takes off a blocked path
QUICK = Rays(fan_density=1.0, edge_density=1.0, offset=0.5, blur_cells=4.0)


def gain_at_1_m(carrier_hz: float) -> float:
    return (LIGHT_MPS / carrier_hz / (4 * math.pi)) ** 2


def free_space(station: Station, carrier_hz: float, positions_m: NDArray[np.float64]) -> Paths:
    """[..., 1, 4]: the direct path to each [..., 3] position, as if nothing stood in the way."""
    offset_m = (positions_m - station.position_m).reshape(-1, 3)
    distance_m = np.maximum(np.linalg.norm(offset_m, axis=1), 1.0)
    gain = element_gain(Antenna.of(station), offset_m / distance_m[:, None])
    path = np.zeros((len(offset_m), 4), np.float32)
    path[:, 0] = gain * gain_at_1_m(carrier_hz) / distance_m**2
    path[:, 1:3] = direction_to(station, positions_m).reshape(-1, 2)
    return path.reshape(*positions_m.shape[:-1], 1, 4)


def line_of_sight(footprints: Footprints, station: Station, grid: Grid, carrier_hz: float) -> Paths:
    """[layer, north, east, 1, 4]: the paper's prior, with a flat loss where it is blocked."""
    index = _index(_clear_of(footprints, station).walls()[0], station, grid)
    centres_m = np.stack([grid.centres_m(up_m) for up_m in grid.heights_m])
    paths = free_space(station, carrier_hz, centres_m)
    seen = visible(index, station.position_m, centres_m.reshape(-1, 3)).reshape(grid.shape)
    paths[~seen, 0, 0] *= 10 ** (-BLOCKED_LOSS_DB / 10)
    return paths


def multipath(
    footprints: Footprints, station: Station, grid: Grid, carrier_hz: float, rays: Rays = QUICK
) -> Paths:
    """[layer, north, east, path, 4]: the direct path, three reflections, or one diffraction."""
    sums = empty_sums(math.prod(grid.shape))
    launch(sums, footprints, station, grid, carrier_hz, rays)
    return strongest(sums, station.array).reshape(*grid.shape, -1, 4)


def launch(
    sums: Sums, footprints: Footprints, station: Station, grid: Grid, carrier_hz: float, rays: Rays
) -> None:
    """Gather the rays of `multipath`."""
    walls = _clear_of(footprints, station).walls()[0]
    index, antenna = _index(walls, station, grid), Antenna.of(station)
    table, gain = reflection_table(carrier_hz), gain_at_1_m(carrier_hz)
    far_m = np.hypot(*np.abs(grid.bounds_m.reshape(2, 2) - station.position_m[:2]).max(axis=0))
    count = math.ceil(2 * math.pi * far_m / grid.cell_m * RAYS_PER_FAR_CELL * rays.fan_density)
    azimuths = (np.arange(count) + rays.offset) * 2 * math.pi / count
    add_reflections(sums, grid, antenna, index, np.abs(table) ** 2, azimuths, gain)

    pieces = edges.lit_pieces(edges.edges_of(walls), index, station.position_m, rays.offset)
    fields = edges.face_fields(pieces, station.position_m, table[0])
    add_diffraction(sums, grid, antenna, index, pieces, fields, LIGHT_MPS / carrier_hz, rays, gain)


def _index(walls: NDArray[np.float64], station: Station, grid: Grid) -> WallIndex:
    margin_m = SURROUNDINGS_M * np.array([-1, -1, 1, 1])
    return WallIndex.of(walls, grid.bounds_with(station.position_m) + margin_m)


def _clear_of(footprints: Footprints, station: Station) -> Footprints:
    """A station stands outdoors. Where the map says otherwise, the map is what is wrong."""
    east_m, north_m, up_m = station.position_m
    buried = shapely.contains_xy(footprints.outlines, east_m, north_m)
    buried &= footprints.heights_m > up_m - 0.2
    on_roof = buried & (footprints.heights_m < 1.3 * up_m)
    outlines = footprints.outlines.copy()
    place = shapely.Point(east_m, north_m)
    for wall_mounted in np.flatnonzero(buried & ~on_roof):
        depth_m = outlines[wall_mounted].boundary.distance(place)
        outlines[wall_mounted] = outlines[wall_mounted].difference(place.buffer(2 * depth_m + 1, 2))
    heights_m = np.where(on_roof, max(up_m - 2, up_m / 2), footprints.heights_m)
    return Footprints.repaired(outlines, heights_m) if buried.any() else footprints
