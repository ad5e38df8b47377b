"""Field and unrolled SCA side by side, on blocked links of the true channel."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from beamckm_ros.control.lookup import Radio
from beamckm_ros.control.paper import field_link
from beamckm_ros.control.policy import Link, Slot
from beamckm_ros.control.unrolled import unrolled_link
from beamckm_ros.evaluation.models import LOST_DB, Figures, blocked_cells
from beamckm_ros.maps.diffusion import compile_layer
from beamckm_ros.maps.field import Field, pack
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.radio.arrays import point_at
from beamckm_ros.radio.covariance import covariance_of
from beamckm_ros.radio.prior import gain_at_1_m
from beamckm_ros.training.samples import Sample

LINKS = 6  # of each sample
SIGMA_M = 1.5


def compare_sca(samples: list[Path], model: BeamCkmDiff) -> dict[str, Figures]:
    """Each mode's mean loss against the best beam, and its median time for one link."""
    results = defaultdict(list)
    for number, path in enumerate(samples):
        sample = Sample.load(path)
        site, station, grid, known = sample.site, sample.station, sample.grid, sample.footprints
        scenes = scenes_for(model, known, station, grid, site.carrier_hz)
        lost = gain_at_1_m(site.carrier_hz) * 10 ** (LOST_DB / 10)
        # Each station gets the power that gives it the same reach, whatever its carrier.
        noise_dbm = station.power_dbm + 10 * np.log10(4 * lost)
        radios = [
            Radio.of(station, Field(layer, pack(compile_layer(model, scene))), noise_dbm)
            for scene, up_m in zip(scenes, grid.heights_m, strict=True)
            for layer in [grid._replace(heights_m=np.array([up_m]))]
        ]
        for cell in zip(*blocked_cells(sample, LINKS, np.random.default_rng(number)), strict=True):
            layer = cell[0]
            slot = Slot(0.0, grid.centres_m(grid.heights_m[layer])[cell[1:]], np.zeros(3), SIGMA_M)
            covariance = covariance_of(sample.truth[cell], station.array)
            best, links = np.linalg.eigvalsh(covariance)[-1], dict[str, Link]()
            for mode in ("pointing", "field", "unrolled, from pointing", "unrolled, from field"):
                began_s = time.perf_counter()
                if mode == "pointing":
                    link = Link(station.id, point_at(station, slot.position_m), 0.0)
                elif mode == "field":
                    link = field_link(station.id, radios[layer], slot)
                else:
                    start = links[mode.split()[-1]]
                    link = unrolled_link(model, scenes[layer], grid, 0.25 / lost, start, slot)
                links[mode], spent_s = link, time.perf_counter() - began_s
                got = max(np.vdot(link.weights, covariance @ link.weights).real, lost)
                results[mode].append((10 * np.log10(best / got), spent_s))
    return {
        mode: {"beam_loss_db": float(np.mean(losses_db)), "link_s": float(np.median(times_s))}
        for mode, rows in results.items()
        for losses_db, times_s in [np.transpose(rows)]
    }
