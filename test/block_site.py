"""A few blocks of buildings, for tests of the physics, the model and the controller."""

import json

import numpy as np
import shapely
import yaml

from beamckm_ros import load_site
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.frames import LocalFrame

ORIGIN = {"lat": 47.4, "lon": 8.5}
# (west, south, east, north, height). The tower hides the east from "a"; the slab mirrors it.
TOWER, SLAB = (-12, -14, 12, 14, 60), (-90, 50, 90, 62, 70)
BLOCKS = (TOWER, SLAB, (-50, -70, -20, -40, 18), (30, -80, 70, -50, 25))
HIDDEN_M = (62.0, 2.0, 30.0)


def feature(outline_m, **properties):
    outline = shapely.transform(outline_m, LocalFrame(*ORIGIN.values()).to_lon_lat_deg)
    return {"type": "Feature", "properties": properties, "geometry": outline.__geo_interface__}


def boxes(*blocks):
    rows = np.array(blocks, float)
    return Footprints.repaired(shapely.box(*rows[:, :4].T), rows[:, 4])


def station(name, east_m, north_m, heading_deg, **more):
    position = {"east_m": east_m, "north_m": north_m, "up_m": 10}
    return {"id": name, "position": position, "heading_deg": heading_deg, **more}


def blocks_file(folder, blocks=BLOCKS, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    features = [feature(shapely.box(*block[:4]), height=block[4]) for block in blocks]
    (folder / "blocks.geojson").write_text(json.dumps({"features": features}))
    site = {
        "name": "blocks",
        "origin": ORIGIN,
        "buildings": "blocks.geojson",
        "area": {"size_m": 192, "cell_m": 4, "min_up_m": 26, "max_up_m": 34},
        "stations": [station("a", -70, 0, 90), station("b", 80, -20, 280)],
    }
    (folder / "site.yaml").write_text(yaml.safe_dump(site | keys))
    return folder / "site.yaml"


def blocks(folder, **keys):
    return load_site(blocks_file(folder, **keys))


def db(power):
    return 10 * np.log10(np.maximum(power, 1e-30))
