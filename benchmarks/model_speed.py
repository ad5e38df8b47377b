"""The model's own times, on CUDA if there is one, beside one default decision.

usage: model_speed.py CITY.geojson
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from cities import city_site

from beamckm_ros import Controller, Report, build_map
from beamckm_ros.control.unrolled import ITERATIONS, SampledRate
from beamckm_ros.model.beam_inputs import BeamInputs
from beamckm_ros.model.checkpoint import pick_device
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.config import PRESETS
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.radio.arrays import wide_beam
from beamckm_ros.radio.grid import Grid


def median_s(work, runs):
    """Each `work` ends by reading a result, so a GPU has finished."""
    times_s = []
    for run in range(runs):
        began = time.perf_counter()
        work(run)
        times_s.append(time.perf_counter() - began)
    return np.median(times_s)


def slot_s(site, runs):
    controller = Controller(site, build_map(site))
    return median_s(lambda n: controller.step(Report("uav", n / 10, (n % 200 - 100, 40, 60))), runs)


def paper_s(site, device):
    """(one map, L_max + 1 gradients). Untrained weights cost what trained ones do."""
    model = BeamCkmDiff(PRESETS["paper"]).to(device).requires_grad_(False)
    station, runs = site.stations[0], 11 if device.type == "cuda" else 1
    grid = Grid.around(station, site.area.model_copy(update={"cell_m": 2}), [60.0])
    (scene,) = scenes_for(model, site.footprints, station, grid, site.carrier_hz, 0)
    beam, inputs = wide_beam(station.array), BeamInputs(scene, model.like)
    correlation = inputs.correlation(torch.from_numpy(beam[None]).to(device))
    map_s = median_s(lambda _: model.head(model(*inputs.for_beams(correlation))).cpu(), runs)
    objective = SampledRate(model, scene, np.array([128]), np.array([128]), 1e12)
    return map_s, (ITERATIONS + 1) * median_s(lambda _: objective(beam), runs)


def main():
    device = pick_device("auto")
    with tempfile.TemporaryDirectory() as folder:
        site = city_site(Path(sys.argv[1]), Path(folder))
        field_s = slot_s(site, 1000)
        times_s = {"unrolled slot, shipped model": slot_s(site.with_controller(sca="unrolled"), 31)}
        times_s["one map, paper preset"], times_s["unrolled slot, paper preset"] = paper_s(
            site, device
        )
    for label, spent_s in times_s.items():
        print(f"{label}: {1e3 * spent_s:.0f} ms on {device}, {spent_s / field_s:,.0f} decisions")


if __name__ == "__main__":
    main()
