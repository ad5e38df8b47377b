"""One diffraction, at the roof edges and corners that the station sees.

Each lit piece of edge sends rays over its Keller cone, weighted by the uniform theory of
diffraction. A ray adds to a cell in proportion to the length that it travels in it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import modfresnelm

from beamckm_ros.radio.compiled import inlined, kernel
from beamckm_ros.radio.edges import Edges
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import Antenna, Sums, departure, gather
from beamckm_ros.radio.walls import WallIndex, next_wall, within

RAYS_PER_RAD = 12_000
FAINT = 3e-8  # steradians of free-space flux; rays below this are thinned out
FLATTEST = 0.003  # a ray that rises less is taken to rise this much, which bounds its power
TYPICAL_RANGE_M = 120.0  # from edge to UAV; sets only the width of the shadow's transition

# The transition function F(x), at even steps of √x.
_ROOT_STEP = 0.01
_ROOTS = (np.arange(800) + 0.5) * _ROOT_STEP
_TRANSITION_PER_ROOT = 2j * np.exp(1j * _ROOTS**2) * modfresnelm(_ROOTS)[0]

Vector = tuple[float, float, float]


class Rays(NamedTuple):
    """How a prior samples."""

    fan_density: float  # of reflected rays, against the usual
    edge_density: float  # of diffracted ones
    offset: float  # from 0 to 1; priors that differ in it have no ray in common
    blur_cells: float  # a diffracted ray is spread this far each way from where it meets a layer


@inlined
def _vector(row: NDArray[np.float64]) -> Vector:
    return row[0], row[1], row[2]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _mix(p: float, a: Vector, q: float, b: Vector) -> Vector:
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@kernel
def _term(angle: float, n: float, root_2kl: float) -> complex:
    """cot(angle / 2n)·F(2kL·sin²(ε / 2)), with ε the angle from the nearest shadow boundary."""
    off = angle - 2 * math.pi * n * round(angle / (2 * math.pi * n))
    off = math.copysign(max(abs(off), 1e-6), off)
    root = root_2kl * abs(math.sin(off / 2))
    step = int(root / _ROOT_STEP)
    transition = root * _TRANSITION_PER_ROOT[step] if step < len(_TRANSITION_PER_ROOT) else 1 + 0j
    return complex(transition / math.tan(off / (2 * n)))


@kernel
def add_diffraction(
    sums: Sums,
    grid: Grid,
    antenna: Antenna,
    index: WallIndex,
    pieces: Edges,
    fields: NDArray[np.complex128],
    wavelength_m: float,
    sampling: Rays,
    gain_at_1_m: float,
) -> None:
    """Gather rays from the lit pieces. `fields` are their `face_fields`."""
    wavenumber, source = 2 * math.pi / wavelength_m, _vector(antenna.position_m)
    rays_per_rad, blur_m = RAYS_PER_RAD * sampling.edge_density, sampling.blur_cells * grid.cell_m
    faint, owed, ray = (
        FAINT * gain_at_1_m / sampling.edge_density,
        0.0,
        int(sampling.offset * 1_000_003),
    )
    for at in range(len(pieces)):
        piece = pieces[at]
        start, face, other = _vector(piece[0]), _vector(piece[2]), _vector(piece[3])
        span = _mix(1, _vector(piece[1]), -1, start)
        length_m = math.sqrt(_dot(span, span))
        along = _mix(1 / length_m, span, 0, span)
        bend = _dot(face, other)
        n = 1 + math.acos(bend) / math.pi  # the open angle round the edge, in half turns
        across = _mix(
            bend / math.sqrt(1 + 1e-9 - bend**2), face, -1 / math.sqrt(1 + 1e-9 - bend**2), other
        )
        lift = _mix(0.04, face, 0.04, other)
        middle = _mix(1, _mix(1, start, 0.5, span), -1, source)
        range_m = math.sqrt(_dot(middle, middle)) + 1e-3
        # The rays of a far edge part slowly, so it needs more of them for each radian.
        rays = math.ceil(rays_per_rad * length_m * (1 / range_m + 1 / TYPICAL_RANGE_M))
        incident = math.atan2(-_dot(middle, face), -_dot(middle, across)) % (2 * math.pi)
        sine2 = max(1 - (_dot(middle, along) / range_m) ** 2, 1e-6)
        root_2kl = math.sqrt(2 * wavenumber * sine2 / (1 / range_m + 1 / TYPICAL_RANGE_M))
        flux = gain_at_1_m * length_m / (8 * wavenumber * n * rays * range_m**2)
        for number in range(rays):
            ray += 1
            point = _mix(1, start, ray * 0.6180339887498949 % 1, span)
            out = _mix(1, point, -1, source)
            out = _mix(1 / math.sqrt(_dot(out, out) + 1e-9), out, 0, out)
            cosine = _dot(out, along)
            angle = (number + ray * 0.7548776662466927 % 1) / rays * n * math.pi
            sine = math.sqrt(max(1 - cosine**2, 0.0))
            onward = _mix(cosine, along, sine, _mix(math.cos(angle), across, math.sin(angle), face))
            if onward[2] <= 0 and point[2] < grid.heights_m[0] - grid.cell_m / 2:
                continue
            lit = _term(math.pi + angle - incident, n, root_2kl)
            lit -= _term(math.pi - angle - incident, n, root_2kl)
            far = _term(math.pi - angle + incident, n, root_2kl)
            far -= _term(math.pi + angle + incident, n, root_2kl)
            strength = 0.0
            for part in range(2):
                field = fields[at, 0, part] * lit + fields[at, 1, part] * far
                strength += field.real**2 + field.imag**2
            # Most rays are faint. One that carries the power of many stands in for them.
            chance = min(1.0, math.sqrt(flux * strength / faint))
            owed += chance
            if owed < 1:
                continue
            owed -= 1
            point = _mix(1, point, 1, lift)
            gain, left, up = departure(antenna, out[0], out[1], out[2])
            path = flux * strength * gain / chance, left, up
            _paint(sums, grid, index, point, onward, path, blur_m, ray * 0.5698402909980532 % 1)


@kernel
def _stretch(grid: Grid, index: WallIndex, point: Vector, onward: Vector) -> tuple[float, float]:
    """From where to where the ray is among the cells, before a wall stops it."""
    bottom_m, top_m = grid.heights_m[0] - grid.cell_m / 2, grid.heights_m[-1] + grid.cell_m / 2
    wide_m, deep_m = grid.columns * grid.cell_m, grid.rows * grid.cell_m
    begin, end = within(point[0] - grid.west_m, onward[0], wide_m, 0.0, 1e5)
    begin, end = within(point[1] - grid.south_m, onward[1], deep_m, begin, end)
    begin, end = within(point[2] - bottom_m, onward[2], top_m - bottom_m, begin, end)
    if begin >= end:
        return begin, end
    level = math.hypot(onward[0], onward[1]) + 1e-9
    dx, dy, slope = onward[0] / level, onward[1] / level, onward[2] / level
    return begin, next_wall(index, point[0], point[1], point[2], dx, dy, slope, end * level)[
        0
    ] / level


@kernel
def _paint(
    sums: Sums,
    grid: Grid,
    index: WallIndex,
    point: Vector,
    onward: Vector,
    path: Vector,
    blur_m: float,
    jitter: float,
) -> None:
    """Add a ray's (flux, left, up) to each layer, all along where it is within half a cell of it.

    A grazing ray is spread only `blur_m` each way, or it would light the shadow beside it.
    """
    begin_m, end_m = _stretch(grid, index, point, onward)
    if begin_m >= end_m:
        return
    rise = math.copysign(max(abs(onward[2]), FLATTEST), onward[2])
    half_m = min(grid.cell_m / 2 / abs(rise), blur_m)
    per_m = path[0] / (2 * half_m * abs(rise) * grid.cell_m**2)
    for layer in range(len(grid.heights_m)):
        crossing_m = (grid.heights_m[layer] - point[2]) / rise
        start_m, stop_m = max(crossing_m - half_m, begin_m), min(crossing_m + half_m, end_m)
        if start_m >= stop_m:
            continue
        steps = math.ceil((stop_m - start_m) / grid.cell_m)
        step_m = (stop_m - start_m) / steps
        for step in range(steps):
            x, y, _ = _mix(1, point, start_m + (step + jitter) * step_m, onward)
            east = math.floor((x - grid.west_m) / grid.cell_m)
            north = math.floor((y - grid.south_m) / grid.cell_m)
            if 0 <= east < grid.columns and 0 <= north < grid.rows:
                cell = (layer * grid.rows + north) * grid.columns + east
                gather(sums, cell, per_m * step_m, path[1], path[2], 0.0)
