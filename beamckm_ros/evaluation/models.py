"""Scoring maps against the ray-traced channels of a data set that they did not learn from."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.maps.diffusion import compile_layer
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.radio import prior
from beamckm_ros.radio.arrays import random_beams
from beamckm_ros.radio.covariance import covariance_of, gain_of
from beamckm_ros.radio.paths import POWER, Paths
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.training.examples import surveyed
from beamckm_ros.training.samples import Sample

BEAMS = 8
BLOCKED_CELLS = 300  # of each sample, for the beam's loss
# Gains are relative to that at 1 m. At 2.4 GHz, 30 dBm and -87 dBm of noise, -83 dB is a lost link.
LOST_DB = -83.0
NMSE_RANGE_DB = (-110.0, -10.0)  # mapped to 0 and 1
CONSTANT_DB = -75.0

Figures = dict[str, float]


def score_maps(
    samples: list[Path],
    models: Mapping[str, BeamCkmDiff],
    map_error: float = 0.0,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Figures]:
    """Each source's figures, as means over the samples, when the buildings are this wrong."""
    rows: defaultdict[str, list[Figures]] = defaultdict(list)
    for number, path in enumerate(samples):
        sample = Sample.load(path)
        known = surveyed(sample.footprints, map_error, np.random.default_rng(number))
        scorer = Scorer(sample, np.random.default_rng(number))
        began_s = time.perf_counter()
        for name, paths in _maps(sample, known, models):
            layer_s = (time.perf_counter() - began_s) / len(sample.heights_m)
            rows[name].append(scorer.figures(paths) | {"layer_s": layer_s})
            began_s = time.perf_counter()
        if progress:
            progress(number + 1, len(samples))
    return {name: _mean(figures) for name, figures in rows.items()}


def _mean(rows: list[Figures]) -> Figures:
    keys = dict.fromkeys(key for row in rows for key in row)
    means = {key: float(np.mean([row[key] for row in rows if key in row])) for key in keys}
    means["nmse_db"] = float(10 * np.log10(means.pop("nmse")))
    return means


def _maps(
    sample: Sample, known: Footprints, models: Mapping[str, BeamCkmDiff]
) -> Iterator[tuple[str, Paths]]:
    """Each is made as it is asked for, so that the caller can time it."""
    given = known, sample.station, sample.grid, sample.site.carrier_hz
    everywhere = (prior.gain_at_1_m(sample.site.carrier_hz) * 10 ** (CONSTANT_DB / 10), 0, 0, 100)
    yield "constant", np.full((*sample.grid.shape, 1, 4), everywhere, np.float32)
    yield "line-of-sight prior", prior.line_of_sight(*given)
    yield "multipath prior", prior.multipath(*given)
    for name, model in models.items():
        scenes = scenes_for(model, *given)
        yield name, np.stack([compile_layer(model, scene) for scene in scenes])


def blocked_cells(
    sample: Sample, most: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], ...]:
    """(layer, north, east) of cells out of sight, where the best beam has 10 dB to spare."""
    grid, station, carrier_hz = sample.grid, sample.station, sample.site.carrier_hz
    direct = prior.line_of_sight(sample.footprints, station, grid, carrier_hz)[..., 0, POWER]
    centres_m = np.stack([grid.centres_m(up_m) for up_m in grid.heights_m])
    blocked = direct < prior.free_space(station, carrier_hz, centres_m)[..., 0, POWER] / 2
    best = sample.truth[..., 0, POWER] * station.array.size / prior.gain_at_1_m(carrier_hz)
    return tuple(rng.permutation(np.argwhere(blocked & (best > 10 ** (LOST_DB / 10 + 1))))[:most].T)


class Scorer:
    """One sample's truth in its flyable cells, for fresh beams."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        grid, station, carrier_hz = sample.grid, sample.station, sample.site.carrier_hz
        self._array, self._unit = station.array, prior.gain_at_1_m(carrier_hz)
        roof_m = sample.footprints.roof_m(grid.centres_m(0)[..., :2], margin_m=3)
        self._flyable = roof_m < grid.heights_m[:, None, None] - 3
        self._beams = random_beams(station.array, BEAMS, rng)
        self._true_db = self._gain_db(sample.truth)

        self._blocked = blocked_cells(sample, BLOCKED_CELLS, rng)
        self._covariance = covariance_of(sample.truth[self._blocked], station.array)

    def _db(self, power: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(10 * np.log10(np.maximum(power / self._unit, 1e-20)), float)

    def _gain_db(self, paths: Paths) -> NDArray[np.float64]:
        return self._db(gain_of(paths[self._flyable], self._array, self._beams))

    def figures(self, paths: Paths) -> Figures:
        gain_db = self._gain_db(paths)
        error_db = np.abs(np.maximum(gain_db, LOST_DB) - np.maximum(self._true_db, LOST_DB))
        ours, true = (np.interp(db, NMSE_RANGE_DB, (0, 1)) for db in (gain_db, self._true_db))
        figures = {"mae_db": error_db.mean(), "nmse": np.sum((ours - true) ** 2) / np.sum(true**2)}
        if (live := self._true_db > LOST_DB).any():
            figures["live_mae_db"] = error_db[live].mean()
        if len(self._covariance):
            beams = np.linalg.eigh(covariance_of(paths[self._blocked], self._array))[1][..., -1]
            got = np.einsum("cn,cnm,cm->c", beams.conj(), self._covariance, beams).real
            best = np.linalg.eigvalsh(self._covariance)[:, -1]
            figures["beam_loss_db"] = np.mean(self._db(best) - np.maximum(self._db(got), LOST_DB))
        return figures
