"""From one building map to the cities that it may stand for, and their scenes."""

from collections import deque

import numpy as np
import torch

from beamckm_ros.model.aligner import LEAST_LEARNT_ERROR, Aligner, Floats
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.model.scene import Scene, scenes_of
from beamckm_ros.model.wall_pairs import wall_pairs
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site import Station
from beamckm_ros.site.buildings import Footprints

MIRRORED_PAIRS = 7  # of cities, on either side of the likeliest one
DOUBT = 10.0  # with fewer unknowns pinned down than this, the first estimate mostly stands


def scenes_for(
    model: BeamCkmDiff,
    footprints: Footprints,
    station: Station,
    grid: Grid,
    carrier_hz: float,
    map_error: float | None = None,
) -> list[Scene]:
    """One scene for each of the grid's layers. Without `map_error`, it is estimated."""
    cities, map_error = plausible_cities(footprints, model.aligner, map_error)
    return scenes_of(cities, station, grid, carrier_hz, map_error, model.config.prior)


def plausible_cities(
    footprints: Footprints, aligner: Aligner | None, map_error: float | None = None
) -> tuple[list[Footprints], float]:
    """The likeliest city and draws around it, and the map's error as stated or estimated."""
    rng = np.random.default_rng(0)
    if map_error is None:
        misplaced, guessed = footprints.misplacement(), footprints.guesswork
    else:
        misplaced, guessed = map_error, min(footprints.guesswork, map_error)
    likeliest = np.zeros((len(footprints), 4))
    draws = misplaced * rng.normal(size=(MIRRORED_PAIRS, *likeliest.shape))
    if aligner and misplaced and len(footprints):
        unit = max(misplaced, LEAST_LEARNT_ERROR)
        if map_error is None:
            misplaced = unit * _surprise(*_aligned(footprints, aligner, unit, rng))
            unit = max(misplaced, LEAST_LEARNT_ERROR)
        likeliest, draws = _aligned(footprints, aligner, unit, rng)
        likeliest, draws = unit * likeliest, misplaced * draws
    # Guessed heights agree with each other, so their error is one that the aligner cannot see.
    draws[..., 3] += guessed * rng.normal(size=draws.shape[:2])
    changes = likeliest + np.concatenate([np.zeros_like(draws[:1]), draws, -draws])
    return [footprints.moved(change) for change in changes], max(misplaced, guessed)


@torch.inference_mode()
def _aligned(
    footprints: Footprints, aligner: Aligner, map_error: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """[building, 4] and [draw, building, 4], in units of the map's error."""
    ((_, posterior),) = deque(aligner(wall_pairs(footprints, map_error)), maxlen=1)
    draws = posterior.deviations(MIRRORED_PAIRS, rng).T.reshape(MIRRORED_PAIRS, -1, 4)
    return posterior.mean.reshape(-1, 4), draws


def _surprise(likeliest: Floats, draws: Floats) -> float:
    """How far the outlines were moved, against how far they should have been at that error."""
    expected = max(np.sum(1 - np.square(draws[..., :3]).mean(axis=0)), 0)
    return float(np.sqrt((np.square(likeliest[:, :3]).sum() + DOUBT) / (expected + DOUBT)))
