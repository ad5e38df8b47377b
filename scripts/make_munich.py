"""Make the demo's buildings and true channel from the Munich scene in Sionna RT.

usage: python scripts/make_munich.py buildings|truth
Needs the `raytrace` extra. Trace the truth again after any change to the stations.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import sionna.rt as rt
import yaml
from scipy.sparse import coo_array, csgraph

from beamckm_ros.files import atomic_path
from beamckm_ros.site import load_site
from beamckm_ros.site.buildings import SURROUNDINGS_M
from beamckm_ros.site.frames import LocalFrame

FOLDER = Path(__file__).parents[1] / "beamckm_ros/sim/munich"
CREDIT = "© OpenStreetMap contributors, ODbL 1.0; from the Munich scene in Sionna RT"
TRUTH_HEIGHTS_M = (37.0,)  # the altitude of the route in scenario.yaml
RAYS = 20_000_000


def roofs(mesh: Any) -> list[tuple[shapely.Geometry, float]]:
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


def write_buildings() -> None:
    """What a user would have: outlines and one height each, without roof shapes or materials."""
    site = yaml.safe_load((FOLDER / "site.yaml").read_text())
    frame = LocalFrame(site["origin"]["lat"], site["origin"]["lon"])
    reach_m = site["area"]["size_m"] / 2 + SURROUNDINGS_M
    keep = shapely.box(-reach_m, -reach_m, reach_m, reach_m)
    scene = rt.load_scene(rt.scene.munich, merge_shapes=False)
    features = []
    for _, thing in sorted(scene.objects.items()):
        for outline, height_m in roofs(thing.mi_mesh):
            if outline.area > 4 and keep.intersects(outline):
                geodetic = shapely.transform(
                    outline.simplify(0.3), lambda points: frame.to_lon_lat_deg(points).round(7)
                )
                features.append(
                    {
                        "type": "Feature",
                        "properties": {"height": round(height_m, 1)},
                        "geometry": shapely.geometry.mapping(geodetic),
                    }
                )
    city = {"type": "FeatureCollection", "attribution": CREDIT, "features": features}
    with atomic_path(FOLDER / "buildings.geojson") as scratch:
        scratch.write_text(json.dumps(city, separators=(",", ":")) + "\n")


def write_truth() -> None:
    """What the simulator has: the full mesh, ray traced."""
    from beamckm_ros.maps.raytrace import trace_map

    site, scene = load_site(FOLDER / "site.yaml"), rt.load_scene(rt.scene.munich)
    trace_map(site, scene, np.array(TRUTH_HEIGHTS_M), RAYS).save(FOLDER / "truth.safetensors")


if __name__ == "__main__":
    {"buildings": write_buildings, "truth": write_truth}[sys.argv[1]]()
