"""One diffraction, at the roof edges and corners that the station sees.

Each lit piece of edge sends rays over its Keller cone, weighted by the uniform theory of
diffraction. A ray adds to a cell in proportion to the length that it travels in it.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import modfresnelm

from beamckm_ros.radio.compiled import inlined, kernel
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.materials import table_step
from beamckm_ros.radio.paths import Antenna, Sums, departure, gather
from beamckm_ros.radio.walls import WallIndex, next_wall, visible

PIECE_RAD = 0.012  # as seen from the station; a piece is lit or hidden as a whole
RAYS_PER_RAD = 12_000
FAINT = 3e-8  # steradians of free-space flux; rays below this are thinned out
TYPICAL_RANGE_M = 120.0  # from edge to UAV; sets only the width of the shadow's transition

# The transition function F(x), at even steps of √x.
_ROOT_STEP = 0.01
_ROOTS = (np.arange(800) + 0.5) * _ROOT_STEP
_TRANSITION_PER_ROOT = 2j * np.exp(1j * _ROOTS**2) * modfresnelm(_ROOTS)[0]

Edges = NDArray[np.float64]  # [edge, (start, end, one face's normal, the other's), 3]
Vector = tuple[float, float, float]


def edges_of(walls: NDArray[np.float64]) -> Edges:
    """The top of every wall, and every convex corner. Walls come ring by ring, in order."""
    start, end = walls[:, [0, 1, 4]], walls[:, [2, 3, 4]]
    normal = np.cross(end - start, [0, 0, 1])
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    tops = np.stack([start, end, normal, np.broadcast_to([0, 0, 1], normal.shape)], axis=1)
    following = np.arange(1, len(walls) + 1)
    closes_ring = np.any(end != np.roll(start, -1, axis=0), axis=1) | (following == len(walls))
    following[closes_ring] = np.r_[0, following[closes_ring]][:-1]
    corners = np.stack([end * [1, 1, 0], end, normal, normal[following]], axis=1)
    return np.concatenate([tops, corners[np.cross(normal, normal[following])[:, 2] > 0.02]])


def lit_pieces(edges: Edges, index: WallIndex, source_m: NDArray[np.float64], rad: float) -> Edges:
    """The edges cut into pieces about `rad` wide, less those that the source cannot see."""
    facing = np.einsum("efk,ek->ef", edges[:, 2:], source_m - edges[:, 0])
    edges = edges[facing.max(axis=1, initial=0) > 0]
    # The face that is the more squarely lit comes first.
    swap = np.einsum("ek,ek->e", edges[:, 3] - edges[:, 2], source_m - edges[:, 0]) > 0
    edges[swap] = edges[swap][:, [0, 1, 3, 2]]
    span = edges[:, 1] - edges[:, 0]
    length_m = np.linalg.norm(span, axis=1)
    closest = np.clip(np.einsum("ek,ek->e", source_m - edges[:, 0], span) / length_m**2, 0, 1)
    distance_m = np.linalg.norm(edges[:, 0] + closest[:, None] * span - source_m, axis=1)
    counts = np.ceil(length_m / np.maximum(rad * distance_m, 0.1)).astype(int)
    edge = np.repeat(np.arange(len(edges)), counts)
    number = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    step = (span / counts[:, None])[edge]
    start = edges[edge, 0] + number[:, None] * step
    lit = visible(index, source_m, start + step / 2 + 0.04 * (edges[:, 2] + edges[:, 3])[edge])
    pieces = edges[edge[lit]]
    pieces[:, 0], pieces[:, 1] = start[lit], start[lit] + step[lit]
    return pieces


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
    concrete: NDArray[np.complex128],
    wavelength_m: float,
    rays_per_rad: float,
    gain_at_1_m: float,
) -> None:
    """Gather rays from the lit pieces. `concrete` is its [(TE, TM), step] reflection table."""
    wavenumber, source, ray = 2 * math.pi / wavelength_m, _vector(antenna.position_m), 0
    faint, owed = FAINT * gain_at_1_m * RAYS_PER_RAD / rays_per_rad, 0.0
    for piece in pieces:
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
        # The share of a vertically polarised wave that lies along the edge.
        rise = middle[2] / range_m
        parallel = (along[2] - rise * _dot(middle, along) / range_m) ** 2
        parallel = min(parallel / (sine2 * (1 + 1e-9 - rise**2)), 1.0)
        lit_step = table_step(_dot(middle, face) / range_m)
        other_step = table_step(_dot(middle, other) / range_m)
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
            for kind, share in ((0, parallel), (1, 1 - parallel)):
                second = concrete[kind, other_step] if _dot(middle, other) < 0 else -1 + 0j
                field = concrete[kind, lit_step] * lit + second * far
                strength += share * (field.real**2 + field.imag**2)
            # Most rays are faint. One that carries the power of many stands in for them.
            chance = min(1.0, math.sqrt(flux * strength / faint))
            owed += chance
            if owed < 1:
                continue
            owed -= 1
            point = _mix(1, point, 1, lift)
            reach_m = _reach(grid, index, point, onward)
            gain, left, up = departure(antenna, out[0], out[1], out[2])
            power = flux * strength * gain / chance
            _paint(
                sums, grid, point, onward, reach_m, ray * 0.5698402909980532 % 1, power, left, up
            )


@kernel
def _reach(grid: Grid, index: WallIndex, point: Vector, onward: Vector) -> float:
    """How far the ray goes among the layers before a wall stops it; 0 if it meets no layer."""
    bottom_m, top_m = grid.heights_m[0] - grid.cell_m / 2, grid.heights_m[-1] + grid.cell_m / 2
    rise = math.copysign(max(abs(onward[2]), 1e-9), onward[2])
    first, last = (bottom_m - point[2]) / rise, (top_m - point[2]) / rise
    if max(first, last) <= 0:
        return 0.0
    level = math.hypot(onward[0], onward[1]) + 1e-9
    limit = min(max(first, last), (grid.columns + grid.rows) * grid.cell_m) * level
    dx, dy = onward[0] / level, onward[1] / level
    reach_m = next_wall(index, point[0], point[1], point[2], dx, dy, rise / level, limit)[0] / level
    return reach_m if reach_m > min(first, last) else 0.0


@kernel
def _paint(
    sums: Sums,
    grid: Grid,
    point: Vector,
    onward: Vector,
    reach_m: float,
    jitter: float,
    flux: float,
    left: float,
    up: float,
) -> None:
    """Step along the ray, a cell's length at a time, adding to every layer within half a cell."""
    heights_m, half_m = grid.heights_m, grid.cell_m / 2
    power, layer, entered = flux / grid.cell_m**2, 0, False
    for step in range(math.ceil(reach_m / grid.cell_m - jitter)):
        x, y, z = _mix(1, point, (step + jitter) * grid.cell_m, onward)
        east = math.floor((x - grid.west_m) / grid.cell_m)
        north = math.floor((y - grid.south_m) / grid.cell_m)
        if not (0 <= east < grid.columns and 0 <= north < grid.rows):
            if entered:
                return
            continue
        entered = True
        while layer > 0 and heights_m[layer - 1] > z - half_m:
            layer -= 1
        while layer < len(heights_m) and heights_m[layer] <= z - half_m:
            layer += 1
        for near in range(layer, len(heights_m)):
            if heights_m[near] > z + half_m:
                break
            gather(sums, (near * grid.rows + north) * grid.columns + east, power, left, up, 0.0)
