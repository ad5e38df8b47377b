"""Make the demo's buildings and true channel from the Munich scene in Sionna RT.

usage: python scripts/make_munich.py buildings|truth
Needs the `raytrace` extra. Trace the truth again after any change to the stations.
"""

import sys
from pathlib import Path

import numpy as np
import shapely
import sionna.rt as rt
import yaml
from sionna_outlines import buildings, write_city

from beamckm_ros.site import load_site
from beamckm_ros.site.buildings import SURROUNDINGS_M
from beamckm_ros.site.frames import LocalFrame

FOLDER = Path(__file__).parents[1] / "beamckm_ros/sim/munich"
TRUTH_HEIGHTS_M = (37.0,)  # the altitude of the route in scenario.yaml
RAYS = 20_000_000


def write_buildings() -> None:
    site = yaml.safe_load((FOLDER / "site.yaml").read_text())
    frame = LocalFrame(site["origin"]["lat"], site["origin"]["lon"])
    reach_m = site["area"]["size_m"] / 2 + SURROUNDINGS_M
    keep = shapely.box(-reach_m, -reach_m, reach_m, reach_m)
    near = (
        (outline.simplify(0.3), height_m)
        for outline, height_m in buildings("munich")
        if keep.intersects(outline)
    )
    write_city(FOLDER / "buildings.geojson", "Munich", frame, near)


def write_truth() -> None:
    """What the simulator has: the full mesh, ray traced."""
    from beamckm_ros.maps.raytrace import trace_map

    site, scene = load_site(FOLDER / "site.yaml"), rt.load_scene(rt.scene.munich)
    trace_map(site, scene, np.array(TRUTH_HEIGHTS_M), RAYS).save(FOLDER / "truth.safetensors")


if __name__ == "__main__":
    {"buildings": write_buildings, "truth": write_truth}[sys.argv[1]]()
