"""What each step of the default map adds to the prior, for maps that are wrong in several ways.

usage: map_steps.py DATA   (a data set of cities that the shipped model has not seen)
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from beamckm_ros.evaluation.models import Scorer
from beamckm_ros.maps.diffusion import compile_layer
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.checkpoint import load_model
from beamckm_ros.model.cities import plausible_cities
from beamckm_ros.model.scene import PRIOR, scenes_of
from beamckm_ros.radio import prior
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.training.examples import surveyed
from beamckm_ros.training.samples import Sample, sample_paths


def guessed(true, rng):
    """As OpenStreetMap often is: right outlines, and half of the heights from counted storeys."""
    storeys = np.maximum(np.round(true.heights_m / 3 * rng.lognormal(0, 0.15, len(true))), 1)
    heights_m = np.where(rng.random(len(true)) < 0.5, 3 * storeys, true.heights_m)
    return replace(true, heights_m=heights_m, guessed_share=0.5)


def redrawn(true, rng):
    """Rough, and every corner 0.5 m off by itself too, so that no shape is kept."""
    known = surveyed(true, 1.0, rng)
    corners_m = shapely.get_coordinates(known.outlines)
    unique, same = np.unique(corners_m, axis=0, return_inverse=True)
    moved_m = corners_m + rng.normal(0, 0.5, unique.shape)[same]
    outlines = shapely.set_coordinates(known.outlines.copy(), moved_m)
    return Footprints.repaired(outlines, known.heights_m)


MAPS = {
    "exact": lambda true, _: true,
    "rough": lambda true, rng: surveyed(true, 1.0, rng),
    "guessed heights": guessed,
    "redrawn": redrawn,
}


def steps(model, known, station, grid, carrier_hz):
    yield "prior", prior.multipath(known, station, grid, carrier_hz)
    unit = np.array([prior.gain_at_1_m(carrier_hz), 1, 1, 1], np.float32)
    for name, aligner in (("median of the cities", None), ("+ aligner", model.aligner)):
        cities, map_error = plausible_cities(known, aligner)
        scenes = scenes_of(cities, station, grid, carrier_hz, map_error)
        yield name, np.stack([unit * scene.paths[..., PRIOR, :] for scene in scenes])
    yield "+ BeamCKMDiff", np.stack([compile_layer(model, scene) for scene in scenes])


def main(data):
    model = load_model(SHIPPED_MODEL)
    for kind, spoil in MAPS.items():
        errors_db = defaultdict(list)
        for number, path in enumerate(sample_paths(data)):
            sample, rng = Sample.load(path), np.random.default_rng(number)
            known, scorer = (
                spoil(sample.footprints, rng),
                Scorer(sample, np.random.default_rng(number)),
            )
            given = sample.station, sample.grid, sample.site.carrier_hz
            for name, paths in steps(model, known, *given):
                errors_db[name].append(scorer.figures(paths)["mae_db"])
        cells = (f"{name} {np.mean(values):.2f}" for name, values in errors_db.items())
        print(f"{kind:16}", " | ".join(cells), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
