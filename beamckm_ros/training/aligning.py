"""What the aligner learns from: a few blocks of a city, moved by known amounts."""

from dataclasses import replace

import numpy as np
import shapely
import torch
from torch import Tensor

from beamckm_ros.model.aligner import LEAST_LEARNT_ERROR, Aligner
from beamckm_ros.model.wall_pairs import MISFITS, wall_pairs
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.training.examples import MISSING_SHARE

BUILDINGS = 200  # a step
LIKELIHOOD_WEIGHT = 0.2  # against the error of the mean; it is what keeps the spread honest
EARLY_ROUND_WEIGHT = 0.25
DRAWS = 4


def _blocks(city: Footprints, rng: np.random.Generator) -> Footprints:
    centres_m = shapely.get_coordinates(shapely.centroid(city.outlines))
    widths_m = np.sqrt(shapely.area(city.outlines))
    middle_m = rng.choice(centres_m, p=widths_m / widths_m.sum())
    return city[np.argsort(np.linalg.norm(centres_m - middle_m, axis=1))[:BUILDINGS]]


def _as_saved(known: Footprints, rng: np.random.Generator) -> Footprints:
    """Files round corners to a centimetre, and some maps do not keep shapes that well."""
    step_m = 0.01 * 60 ** (rng.random() ** 3)
    rounded = shapely.transform(known.outlines, lambda points: (points / step_m).round() * step_m)
    return replace(known, outlines=np.where(shapely.is_valid(rounded), rounded, known.outlines))


def alignment_loss(aligner: Aligner, city: Footprints, rng: np.random.Generator) -> Tensor:
    """Its value is the error left, as a share of the map's. Its gradient also holds that of the
    true city's likelihood. Both come in closed form, so none runs through the sparse solver."""
    map_error = rng.uniform(LEAST_LEARNT_ERROR, 1.5)
    told = map_error * rng.lognormal(0, 0.25)
    true = _blocks(city, rng)
    true = true[rng.random(len(true)) > MISSING_SHARE * map_error]
    changes = map_error * rng.normal(size=(len(true), 4))
    pairs = wall_pairs(_as_saved(true.moved(changes), rng), told)
    wanted = -changes.ravel() / told
    true_misfits = pairs.misfits + (pairs.slopes @ wanted).reshape(-1, MISFITS)
    # A large building matters more to the radio.
    matters = np.repeat(np.sqrt(np.sqrt(shapely.area(true.outlines)) * true.heights_m), 4)
    matters /= matters.sum()

    terms = []
    for weights, posterior in aligner(pairs):
        off = posterior.mean - wanted
        pull = pairs.slopes @ posterior.solve(matters * off / np.hypot(off, 0.1))
        spread = np.square(pairs.slopes @ posterior.deviations(DRAWS, rng)).mean(axis=1)
        surprise = (true_misfits**2 - posterior.misfits**2).ravel() - spread
        slope = LIKELIHOOD_WEIGHT * surprise / (2 * len(wanted)) - pull * posterior.misfits.ravel()
        terms.append(weights.flatten() @ torch.from_numpy(slope).to(weights))
    surrogate = terms[-1] + EARLY_ROUND_WEIGHT * torch.stack(terms[:-1]).sum()
    return surrogate - surrogate.detach() + (matters @ np.abs(off)) / (matters @ np.abs(wanted))
