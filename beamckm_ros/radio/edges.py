"""The roof edges and corners that a station sees, and the field that falls on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.radio.materials import table_steps
from beamckm_ros.radio.walls import WallIndex, visible
from beamckm_ros.site.buildings import following

PIECE_RAD = 0.012  # as seen from the station; a piece is lit or hidden as a whole

Edges = NDArray[np.float64]  # [edge, (start, end, one face's normal, the other's), 3]


def edges_of(walls: NDArray[np.float64]) -> Edges:
    """The top of every wall, and every convex corner."""
    start, end = walls[:, [0, 1, 4]], walls[:, [2, 3, 4]]
    normal = np.cross(end - start, [0, 0, 1])
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    tops = np.stack([start, end, normal, np.broadcast_to([0, 0, 1], normal.shape)], axis=1)
    next_normal = normal[following(walls)]
    corners = np.stack([end * [1, 1, 0], end, normal, next_normal], axis=1)
    return np.concatenate([tops, corners[np.cross(normal, next_normal)[:, 2] > 0.02]])


def lit_pieces(
    edges: Edges, index: WallIndex, source_m: NDArray[np.float64], offset: float
) -> Edges:
    """The edges cut into pieces, less those that the source cannot see, `offset` along each."""
    facing = np.einsum("efk,ek->ef", edges[:, 2:], source_m - edges[:, 0])
    edges = edges[facing.max(axis=1, initial=0) > 0]
    # The face that is the more squarely lit comes first.
    swap = np.einsum("ek,ek->e", edges[:, 3] - edges[:, 2], source_m - edges[:, 0]) > 0
    edges[swap] = edges[swap][:, [0, 1, 3, 2]]
    span = edges[:, 1] - edges[:, 0]
    length_m = np.linalg.norm(span, axis=1)
    closest = np.clip(np.einsum("ek,ek->e", source_m - edges[:, 0], span) / length_m**2, 0, 1)
    distance_m = np.linalg.norm(edges[:, 0] + closest[:, None] * span - source_m, axis=1)
    counts = np.ceil(length_m / np.maximum(PIECE_RAD * distance_m, 0.1)).astype(int)
    edge = np.repeat(np.arange(len(edges)), counts)
    number = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    step = (span / counts[:, None])[edge]
    start = edges[edge, 0] + number[:, None] * step
    lit = visible(index, source_m, start + offset * step + 0.04 * (edges[:, 2] + edges[:, 3])[edge])
    pieces = edges[edge[lit]]
    pieces[:, 0], pieces[:, 1] = start[lit], start[lit] + step[lit]
    return pieces


def face_fields(
    pieces: Edges, source_m: NDArray[np.float64], concrete: NDArray[np.complex128]
) -> NDArray[np.complex128]:
    """[piece, face, (across the edge, along it)]: what each face makes of a vertical polarisation.

    `concrete` is its [(TE, TM), step] reflection table. A face in the shade only turns the sign.
    """
    ray = _unit(pieces[:, :2].mean(axis=1, keepdims=True) - source_m)
    edge, normal = pieces[:, 1:2] - pieces[:, :1], pieces[:, 2:]
    field = _unit(ray * ray[..., 2:] - (0, 0, 1))
    cosine = np.sum(ray * normal, axis=-1)
    mirrored, te = ray - 2 * cosine[..., None] * normal, _unit(np.cross(ray, normal))
    reflected = _parts(field, ray, te) * np.moveaxis(concrete[:, table_steps(cosine)], 0, -1)
    reflected = reflected[..., :1] * te + reflected[..., 1:] * np.cross(mirrored, te)
    lit = _parts(reflected, mirrored, _unit(np.cross(edge, mirrored)))
    return np.where(cosine[..., None] < 0, lit, -_parts(field, ray, _unit(np.cross(ray, edge))))


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30))


def _parts(
    field: NDArray[Any], ray: NDArray[np.float64], first: NDArray[np.float64]
) -> NDArray[Any]:
    """A field along `first`, and along ray × first."""
    return np.stack([np.sum(field * axis, axis=-1) for axis in (first, np.cross(ray, first))], -1)
