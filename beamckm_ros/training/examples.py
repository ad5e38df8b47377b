"""Examples to learn from: a scene made from an imperfect map, beside the true channel."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.model.scene import Scene
from beamckm_ros.radio import prior
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import POWER, Paths
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.tensorfile import read_tensors, write_tensors
from beamckm_ros.training.samples import Sample

MISSING_SHARE = 0.05  # of the buildings, at a map error of 1
EXTRA_LAYERS = 3
LABEL_RAYS = prior.QUICK._replace(fan_density=3.0, edge_density=3.0)
LEAST_RAYS_PER_CELL = 3.0


@dataclass(frozen=True)
class Example:
    """Powers are relative to the gain at 1 m, as in a `Scene`."""

    scene: Scene
    truth: Paths  # [north, east, path, 4]


def surveyed(true: Footprints, map_error: float, rng: np.random.Generator) -> Footprints:
    """The map that a user might have of these buildings: some missing, the rest misplaced."""
    if not map_error:
        return true
    return true[rng.random(len(true)) > MISSING_SHARE * map_error].perturbed(rng, map_error)


def examples_of(
    sample: Sample,
    map_error: float,
    rng: np.random.Generator,
    model: BeamCkmDiff,
    extra_layers: int = 0,
) -> list[Example]:
    """The sample's traced layers as seen through a map this wrong, then any extra layers.

    Extra layers are labelled by the multipath prior on the true buildings, which is far closer to
    the traced channel than a wrong map is, and costs a hundredth as much.
    """
    site, station = sample.site, sample.station
    known = surveyed(sample.footprints, map_error, rng)
    low_m, high_m = site.area.min_up_m, site.area.max_up_m
    extra_m = low_m * (high_m / low_m) ** rng.random(extra_layers)
    heights_m = np.r_[sample.heights_m, extra_m]
    grid = Grid.around(station, site.area, heights_m)
    scenes = scenes_for(model, known, station, grid, site.carrier_hz, map_error)
    truths = list(sample.truth.copy())
    if extra_layers:
        extra = Grid.around(station, site.area, extra_m)
        labels = prior.multipath(sample.footprints, station, extra, site.carrier_hz, LABEL_RAYS)
        truths += list(labels[np.searchsorted(extra.heights_m, extra_m)])
    for truth in truths:
        truth[..., POWER] /= prior.gain_at_1_m(site.carrier_hz)
    layers = np.argsort(np.argsort(heights_m))
    return [Example(scenes[layer], truth) for layer, truth in zip(layers, truths, strict=True)]


def well_traced(sample: Sample, scene: Scene) -> np.ndarray:
    """[north, east]: False where a layer is met at such a graze that tracing leaves holes."""
    _, distance_m, elevation = np.moveaxis(scene.geometry, -1, 0)
    solid_angle = sample.site.area.cell_m**2 * np.abs(elevation) / distance_m**2
    return np.asarray(sample.rays * solid_angle / (4 * math.pi) > LEAST_RAYS_PER_CELL)


def training_examples(path: Path, survey: int, model: BeamCkmDiff, cache: Path) -> list[Example]:
    """Survey 0 of a sample is its exact map; each later one is wrong in a way of its own.

    A cell whose label cannot be trusted has a negative power in its first path.
    """
    sample = Sample.load(path)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    rng = np.random.default_rng([int(digest, 16), survey])
    map_error = float(rng.uniform(0.3, 1.5)) if survey else 0.0
    aligner = hashlib.sha256()
    for weights in model.aligner.parameters() if model.aligner else ():
        aligner.update(weights.detach().cpu().numpy().tobytes())
    kept = cache / f"{digest}-{model.config.prior}-{aligner.hexdigest()[:8]}-{survey}.safetensors"
    if not kept.exists():
        examples = examples_of(sample, map_error, rng, model, EXTRA_LAYERS if survey else 0)
        arrays = {}
        for number, example in enumerate(examples):
            if number < len(sample.heights_m):
                example.truth[~well_traced(sample, example.scene), 0, POWER] = -1
            arrays[f"{number}.paths"] = _halved(example.scene.paths)
            arrays[f"{number}.truth"] = _halved(example.truth)
            arrays[f"{number}.geometry"] = example.scene.geometry
        write_tensors(kept, "scenes", arrays, {"count": len(examples)})
    arrays, facts = read_tensors(kept, "scenes")
    array, carrier_hz = sample.station.array, sample.site.carrier_hz
    return [
        Example(
            Scene(array, arrays[f"{n}.paths"], arrays[f"{n}.geometry"], carrier_hz, map_error),
            arrays[f"{n}.truth"],
        )
        for n in range(facts["count"])
    ]


def random_crop(example: Example, cells: int, rng: np.random.Generator) -> Example:
    """A square of one of `training_examples`, mirrored and turned at random, in full precision."""
    shape = example.truth.shape[:2]
    north, east = (
        slice(at, at + cells) for at in rng.integers(np.maximum(np.subtract(shape, cells), 0) + 1)
    )
    steps, transpose = rng.choice([-1, 1], 2), rng.random() < 0.5

    def cut(values: np.ndarray) -> np.ndarray:
        values = values[north, east][:: steps[0], :: steps[1]]
        return values.swapaxes(0, 1) if transpose else values

    scene = example.scene
    scene = replace(scene, paths=_restored(cut(scene.paths)), geometry=cut(scene.geometry))
    return Example(scene, _restored(cut(example.truth)))


def _halved(paths: Paths) -> np.ndarray:
    """In half precision, to fit a data set in memory. Powers need a root to fit its range."""
    half = paths.astype(np.float16)
    half[..., POWER] = np.cbrt(paths[..., POWER])
    return half


def _restored(half: np.ndarray) -> Paths:
    paths = half.astype(np.float32, order="C")
    root = paths[..., POWER]
    root *= root * root
    return paths
