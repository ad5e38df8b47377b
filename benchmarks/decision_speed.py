"""The cost of `Controller.step`, as ratios from one run.

usage: decision_speed.py CITY.geojson [--site SITE.yaml]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from cities import city_site, tour_m

from beamckm_ros import Controller, Report, build_map, load_site


def step_costs(site, slots):
    """[slot, (step, three eigendecompositions)] in seconds, in turn so that load hits both."""
    channel_map, rng = (
        build_map(site, "prior" if len(site.stations) > 10 else None),
        np.random.default_rng(0),
    )
    controller, costs, rss_dbm = Controller(site, channel_map), [], None
    roots = rng.normal(size=(3, 16, 16, 2)) @ [1, 1j]
    matrices = roots @ roots.conj().mT
    for slot, position_m in enumerate(tour_m(site, np.arange(slots), False, rng, up_m=64).tolist()):
        report = Report("uav", slot / 10, position_m, rss_dbm=rss_dbm)
        began = time.perf_counter()
        decision = controller.step(report)
        between = time.perf_counter()
        np.linalg.eigh(matrices)
        costs.append((between - began, time.perf_counter() - between))
        if decision.handover:
            controller.confirm(decision.handover)
        rss_dbm = decision.predicted_rss_dbm + rng.normal(0, 3)
    return np.array(costs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("city", type=Path)
    parser.add_argument("--site", type=Path, help="time this site, not three poles in the city")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        few = load_site(options.site) if options.site else city_site(options.city, Path(name))
        runs = {
            "default": (few, 3000),
            "the paper's policy": (few.with_controller(policy="paper"), 3000),
            "100 stations": (hundred(options.city, Path(name) / "many"), 3000),
        }
        for label, (site, slots) in runs.items():
            costs = step_costs(site, slots)
            median, worst = np.percentile(costs[:, 0], [50, 99]) / np.median(costs[:, 1])
            print(
                f"{label}: median {median:.2f}, 99th percentile {worst:.1f} times eigh", flush=True
            )


def hundred(city, folder):
    folder.mkdir()
    site = city_site(city, folder, stations=100, size_m=1024)
    # Short ranges and few layers keep the map quick to make. A decision reads as many paths.
    stations = tuple(station.model_copy(update={"range_m": 200.0}) for station in site.stations)
    area = site.area.model_copy(update={"min_up_m": 56.0, "max_up_m": 72.0})
    return site.model_copy(update={"stations": stations, "area": area})


if __name__ == "__main__":
    main()
