"""The shipped model beside the prior, against Sionna, for other arrays, carriers and sizes.

usage: hardware.py CITY.geojson FOLDER   (the traces are kept in FOLDER)
"""

import sys
from pathlib import Path

import yaml
from cities import city_site

from beamckm_ros.evaluation.models import score_maps
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.checkpoint import load_model
from beamckm_ros.training.dataset import make_dataset
from beamckm_ros.training.samples import sample_paths

STATIONS = 2
PANEL = {"element": "3gpp"}
# name: (array, tilt in degrees, carrier in hertz, size in metres, cell in metres)
CASES = {
    "8x1, 0.9 GHz": ({"columns": 8}, 0, 0.9e9, 512, 4),
    "16x1, 2.4 GHz": ({"columns": 16}, 0, 2.4e9, 512, 4),
    "32x1, 5.8 GHz": ({"columns": 32}, 0, 5.8e9, 512, 4),
    "4x4, 3.5 GHz": ({"columns": 4, "rows": 4} | PANEL, 15, 3.5e9, 512, 4),
    "8x8, 28 GHz": ({"columns": 8, "rows": 8} | PANEL, 15, 28e9, 512, 4),
    "256 m, 2 m cells": ({}, 0, 2.4e9, 256, 2),
    "1 km, 8 m cells": ({}, 0, 2.4e9, 1024, 8),
    "2 km": ({}, 0, 2.4e9, 2048, 4),
}


def main(city, folder):
    models = {"shipped": load_model(SHIPPED_MODEL)}
    print("error in dB, prior -> model: on the exact map; on a rough one")
    for number, (name, (array, tilt_deg, carrier_hz, size_m, cell_m)) in enumerate(CASES.items()):
        out = folder / str(number)
        out.mkdir(parents=True, exist_ok=True)
        site = city_site(city, out, STATIONS, size_m, carrier_hz=carrier_hz)
        path = site.buildings.with_suffix(".yaml")
        keys = yaml.safe_load(path.read_text())
        keys["area"] |= {"cell_m": cell_m, "min_up_m": 35, "max_up_m": 90}
        keys["stations"] = [s | {"array": array, "tilt_deg": tilt_deg} for s in keys["stations"]]
        path.write_text(yaml.safe_dump(keys))
        make_dataset([path], out, STATIONS, layers=1)
        scores = [score_maps(sample_paths(out), models, map_error) for map_error in (0, 1)]
        errors = [
            f"{s['multipath prior']['mae_db']:.2f} -> {s['shipped']['mae_db']:.2f}" for s in scores
        ]
        print(f"{name:18}", "; ".join(errors), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
