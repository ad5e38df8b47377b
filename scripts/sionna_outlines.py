"""Write the buildings of a city that comes with Sionna RT as GeoJSON, to train on.

usage: python scripts/sionna_outlines.py florence|etoile|san_francisco OUT.geojson
Needs the `raytrace` extra.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import sionna.rt as rt
from scipy.sparse import coo_array, csgraph

from beamckm_ros.files import atomic_path
from beamckm_ros.site.frames import LocalFrame

CREDIT = "© OpenStreetMap contributors, ODbL 1.0; from the {} scene in Sionna RT"
MIDDLES_DEG = {
    "florence": (43.773, 11.256),
    "etoile": (48.874, 2.295),
    "san_francisco": (37.8, -122.41),
}
LARGEST_M2 = 50_000  # anything larger is the ground

Building = tuple[shapely.Geometry, float]


def roofs(mesh: Any) -> list[Building]:
    """The outline and top of each connected piece of the mesh's faces that look up or down."""
    corners = mesh.vertex_positions_buffer().numpy().reshape(-1, 3).astype(float)
    triangles = corners[mesh.faces_buffer().numpy().reshape(-1, 3)]
    shadows = shapely.polygons(triangles[..., :2])
    overhead = (shapely.area(shadows) > 0.01) & (triangles[..., 2].max(axis=1) > 2)
    triangles, shadows = triangles[overhead], shadows[overhead]
    if not len(triangles):
        return []
    vertex = np.unique(triangles.reshape(-1, 3).round(2), axis=0, return_inverse=True)[1]
    touches = coo_array((np.ones(len(vertex)), (np.arange(len(vertex)) // 3, vertex)))
    count, piece = csgraph.connected_components(touches @ touches.T)
    return [
        (shapely.union_all(shadows[piece == n], grid_size=0.01), triangles[piece == n, :, 2].max())
        for n in range(count)
    ]


def buildings(name: str) -> Iterator[Building]:
    """What a user would have: outlines and one height each, without roof shapes or materials."""
    things = sorted(rt.load_scene(getattr(rt.scene, name), merge_shapes=False).objects.items())
    # A building's roof and walls share a name up to the last dash. Its foot may be on a hill.
    feet_m: defaultdict[str, float] = defaultdict(lambda: np.inf)
    for label, thing in things:
        key = label.rpartition("-")[0]
        feet_m[key] = min(feet_m[key], thing.mi_mesh.bbox().min.z)
    for label, thing in things:
        foot_m = feet_m[label.rpartition("-")[0]] if name == "san_francisco" else 0
        for outline, top_m in roofs(thing.mi_mesh):
            if 4 < outline.area < LARGEST_M2 and top_m > foot_m + 2:
                yield outline, top_m - foot_m


def write_city(path: Path, name: str, frame: LocalFrame, city: Iterable[Building]) -> None:
    features = [
        {
            "type": "Feature",
            "properties": {"height": round(height_m, 1)},
            "geometry": shapely.geometry.mapping(
                shapely.transform(outline, lambda points: frame.to_lon_lat_deg(points).round(7))
            ),
        }
        for outline, height_m in city
    ]
    content = {
        "type": "FeatureCollection",
        "attribution": CREDIT.format(name),
        "features": features,
    }
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    name, out = sys.argv[1:]
    simple = ((outline.simplify(0.05), height_m) for outline, height_m in buildings(name))
    write_city(Path(out), name, LocalFrame(*MIDDLES_DEG[name]), simple)
