"""The direct path and up to three reflections, off walls, roofs and the ground.

Rays are launched in the horizontal plane only. Each stands for a vertical *fan*: every slope in an
interval, from a source (or its mirror image) at one height. A wall splits a fan: steep slopes pass
over and shallow ones reflect. So one pass serves every layer, with no sampling in height.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from beamckm_ros.radio.compiled import inlined, kernel
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.materials import table_step
from beamckm_ros.radio.paths import Antenna, Sums, departure, gather
from beamckm_ros.radio.walls import WallIndex, first_crossing, next_wall, within

MAX_BOUNCES = 3
STEEPEST = 200.0
MAX_WAITING = 512

# A fan is a row of numbers. RUN is the horizontal distance from the source, SOURCE_UP the height of
# its image, and FLIP is -1 when roofs or the ground have turned it over.
X, Y, DX, DY, RUN, SOURCE_UP, LOW, HIGH, FLIP, BOUNCES, SURFACES = range(11)
# Each bounce is noted as ROOF, GROUND, or the horizontal cosine of incidence on a wall.
ROOF, GROUND = -1.0, -2.0

Fan = NDArray[np.float64]


@njit(cache=True, fastmath=True, nogil=True)
def add_reflections(
    sums: Sums,
    grid: Grid,
    antenna: Antenna,
    index: WallIndex,
    reflectance: NDArray[np.float64],
    azimuths: NDArray[np.float64],
    gain_at_1_m: float,
) -> None:
    """Gather the fans along `azimuths`, which share the full circle equally."""
    waiting = np.zeros((MAX_WAITING, SURFACES + MAX_BOUNCES))
    fan = np.zeros(SURFACES + MAX_BOUNCES)
    scale = gain_at_1_m * 2 * math.pi / len(azimuths) / grid.cell_m**2
    across_m = (index.columns + index.rows) * 100.0
    for azimuth in azimuths:
        out_x, out_y = math.cos(azimuth), math.sin(azimuth)
        first = waiting[0]
        first[X], first[Y], first[SOURCE_UP] = antenna.position_m
        first[DX], first[DY], first[LOW], first[HIGH] = out_x, out_y, -STEEPEST, STEEPEST
        first[RUN], first[FLIP], first[BOUNCES] = 0, 1, 0
        count = 1
        while count:
            count -= 1
            _copy(waiting[count], fan)
            while fan[LOW] < fan[HIGH]:
                lowest_m = fan[SOURCE_UP] + fan[LOW] * fan[RUN]
                if fan[LOW] >= 0 and lowest_m > grid.heights_m[-1]:
                    break
                step, wall = next_wall(
                    index, fan[X], fan[Y], lowest_m, fan[DX], fan[DY], fan[LOW], across_m
                )
                _paint(sums, grid, antenna, reflectance, fan, step, out_x, out_y, scale)
                count = _split(fan, step, index.binned, wall, waiting, count)


@inlined
def _copy(source: Fan, target: Fan) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _split(
    fan: Fan, step: float, walls: NDArray[np.float64], wall: int, waiting: Fan, count: int
) -> int:
    """Move the fan past a wall, and queue what bounced on the way. Returns the queue's length."""
    run, source_m = fan[RUN] + step, fan[SOURCE_UP]
    height_m, normal_x, normal_y = 0.0, 0.0, 0.0
    if wall >= 0:
        normal_x, normal_y = walls[wall, 3] - walls[wall, 1], walls[wall, 0] - walls[wall, 2]
        length = math.hypot(normal_x, normal_y)
        height_m, normal_x, normal_y = walls[wall, 4], normal_x / length, normal_y / length
    facing = -(normal_x * fan[DX] + normal_y * fan[DY])
    floor_m = height_m if facing < 0 else 0.0  # a wall met from behind ends a roof
    can_bounce = fan[BOUNCES] < MAX_BOUNCES and count < MAX_WAITING - 1

    landed = min(fan[HIGH], (floor_m - source_m) / run, 0.0)
    if can_bounce and fan[LOW] < landed:
        child = _bounce(fan, waiting[count], ROOF if floor_m else GROUND)
        child[SOURCE_UP], child[FLIP] = 2 * floor_m - source_m, -fan[FLIP]
        child[LOW], child[HIGH] = -landed, -fan[LOW]
        count += 1

    fan[X], fan[Y], fan[RUN] = fan[X] + step * fan[DX], fan[Y] + step * fan[DY], run
    over = (height_m - source_m) / run
    low, high = max(fan[LOW], -source_m / run), min(fan[HIGH], over)
    if can_bounce and facing > 0 and low < high:
        child = _bounce(fan, waiting[count], facing)
        child[DX], child[DY] = fan[DX] + 2 * facing * normal_x, fan[DY] + 2 * facing * normal_y
        child[X], child[Y] = fan[X] + 0.03 * normal_x, fan[Y] + 0.03 * normal_y
        child[LOW], child[HIGH] = low, high
        count += 1
    fan[LOW] = max(fan[LOW], over + 1e-9) if wall >= 0 else fan[HIGH]
    return count


@inlined
def _bounce(fan: Fan, child: Fan, surface: float) -> Fan:
    _copy(fan, child)
    child[SURFACES + int(fan[BOUNCES])] = surface
    child[BOUNCES] += 1
    return child


@inlined
def _reflected(reflectance: NDArray[np.float64], fan: Fan, level: float, rise: float) -> float:
    """The share of a vertically polarised wave's power that survives the fan's bounces."""
    share = 1.0
    for bounce in range(int(fan[BOUNCES])):
        surface = fan[SURFACES + bounce]
        if surface < 0:
            share *= reflectance[1 if surface == GROUND else 0, 1, table_step(rise)]
        else:
            step = table_step(surface * level)
            te = (1 - surface**2) / (1 + 1e-9 - (surface * level) ** 2)
            share *= te * reflectance[0, 0, step] + (1 - te) * reflectance[0, 1, step]
    return share


@kernel
def _paint(
    sums: Sums,
    grid: Grid,
    antenna: Antenna,
    reflectance: NDArray[np.float64],
    fan: Fan,
    length: float,
    out_x: float,
    out_y: float,
    scale: float,
) -> None:
    """Add the fan to the cells where it cuts each layer within the next `length` metres."""
    west, south = (fan[X] - grid.west_m) / grid.cell_m, (fan[Y] - grid.south_m) / grid.cell_m
    pace_x, pace_y = fan[DX] / grid.cell_m, fan[DY] / grid.cell_m
    begin, end = within(west, pace_x, grid.columns, 0.0, length)
    begin, end = within(south, pace_y, grid.rows, begin, end)
    for layer in range(len(grid.heights_m)):
        climb = grid.heights_m[layer] - fan[SOURCE_UP]
        steep, shallow = (fan[HIGH], fan[LOW]) if climb >= 0 else (-fan[LOW], -fan[HIGH])
        if steep <= 0:
            continue
        start = max(begin, abs(climb) / steep - fan[RUN])
        stop = min(end, abs(climb) / shallow - fan[RUN]) if shallow > 0 else end
        if start >= stop:
            continue
        east, east_at, east_gap, east_step = first_crossing(west + start * pace_x, pace_x)
        north, north_at, north_gap, north_step = first_crossing(south + start * pace_y, pace_y)
        entered = 0.0
        while entered < stop - start:
            leaves = min(east_at, north_at, stop - start)
            if 0 <= east < grid.columns and 0 <= north < grid.rows:
                run = fan[RUN] + start + (entered + leaves) / 2
                nearness = 1 / math.sqrt(run * run + climb * climb + 1e-6)
                level, rise = run * nearness, climb * nearness
                gain, left, up = departure(antenna, level * out_x, level * out_y, fan[FLIP] * rise)
                gain *= _reflected(reflectance, fan, level, rise)
                power = scale * gain * level * nearness * (leaves - entered)
                gather(
                    sums, (layer * grid.rows + north) * grid.columns + east, power, left, up, 0.0
                )
            entered = leaves
            if east_at < north_at:
                east, east_at = east + east_step, east_at + east_gap
            else:
                north, north_at = north + north_step, north_at + north_gap
