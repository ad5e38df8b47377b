"""Writing a site as a Gazebo world, whose frame is the site's."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path
from beamckm_ros.site import Site
from beamckm_ros.templates import render

WORLD = "beamckm"
WORLD_FILE, MESH_FILE = f"{WORLD}.sdf", "buildings.stl"
FILES = (WORLD_FILE, MESH_FILE)

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def write_world(site: Site, folder: Path, starts_m: Mapping[str, Sequence[float]]) -> Path:
    """With a quadrotor standing at each start. Gives the world's file."""
    if "world" in starts_m:
        raise InputError("Gazebo keeps the name 'world' for itself. Give that UAV another id.")
    if len(footprints := site.footprints):
        with atomic_path(folder / MESH_FILE) as scratch:
            scratch.write_bytes(_stl(footprints.triangles()[..., :3]))
    text = render(
        __package__,
        "world.sdf.jinja",
        name=WORLD,
        site=site,
        mesh=MESH_FILE if len(footprints) else "",
        stations=[
            (station, math.radians(90 - station.heading_deg), math.radians(-station.tilt_deg))
            for station in site.stations
        ],
        starts_m=starts_m,
    )
    with atomic_path(folder / WORLD_FILE) as scratch:
        scratch.write_text(text + "\n")
    return folder / WORLD_FILE


def _stl(triangles_m: NDArray[np.float64]) -> bytes:
    first, second, third = triangles_m.swapaxes(0, 1)
    normals = np.cross(second - first, third - first)
    lengths = np.linalg.norm(normals, axis=1)
    real = lengths > 0
    facets = np.zeros(real.sum(), _FACET)
    facets["normal"], facets["corners"] = normals[real] / lengths[real, None], triangles_m[real]
    return bytes(80) + len(facets).to_bytes(4, "little") + facets.tobytes()
