"""Finding the turn of an array, and the offset of its power, that best explain its readings."""

from typing import NamedTuple

import numpy as np

from beamckm_ros.flights.track import Floats
from beamckm_ros.radio.arrays import LOST_SNR_DB

TURNS_DEG = np.linspace(-45, 45, 361)
OFFSETS_DB = np.linspace(-30, 30, 121)
USUAL_OFFSET_DB = 6.0  # a side lobe would otherwise pass for a weak main lobe
POSITION_ERROR_M = 2.0  # the UAV's own, and that of the map's cells
READING_ERROR_DB = 2.0
WILD = 1e-3  # the likelihood of a reading that nothing explains
INDEPENDENT_S = 0.5  # readings closer than this share their errors
BLOCKS, RESAMPLES = 12, 200
MOST_DOUBT_DEG = 2.0


class Turn(NamedTuple):
    deg: float
    doubt_deg: float
    offset_db: float


def best_turn(
    time_s: Floats, distance_m: Floats, measured_db: Floats, expected_db: Floats
) -> Turn | None:
    """`expected_db` is [turn, reading]. None if the readings do not pin the turn down."""
    worths = np.diff(time_s, prepend=-np.inf).clip(0, INDEPENDENT_S) / INDEPENDENT_S
    costs = np.zeros((BLOCKS, len(TURNS_DEG), len(OFFSETS_DB)), np.float32)
    apart_deg = (TURNS_DEG[:, None] - TURNS_DEG).astype(np.float32)
    for n, worth in enumerate(worths):
        misses_db = measured_db[n] - np.maximum(expected_db[:, n, None] + OFFSETS_DB, LOST_SNR_DB)
        fits = (1 + (misses_db.astype(np.float32) / READING_ERROR_DB) ** 2 / 5) ** -3
        # An error of position is, for this one reading, a further turn.
        blur_deg = float(np.degrees(np.arctan2(POSITION_ERROR_M, distance_m[n])))
        blur = np.exp(-np.minimum((apart_deg / blur_deg) ** 2 / 2, 30))
        costs[n * BLOCKS // len(worths)] -= worth * np.log(
            blur @ fits / blur.sum(1)[:, None] + WILD
        )
    unusual = (OFFSETS_DB / USUAL_OFFSET_DB) ** 2 / 2
    total = costs.sum(axis=0) + unusual
    chances = np.exp(total.min() - total).sum(axis=1)
    best = chances.argmax()
    moves_deg = np.abs(TURNS_DEG - TURNS_DEG[best])
    # Nine times in ten it is this close: by its chances, and when stretches are drawn again.
    order = moves_deg.argsort()
    by_chance_deg = moves_deg[order][np.searchsorted(chances[order].cumsum(), 0.9 * chances.sum())]
    draws = np.random.default_rng(0).multinomial(BLOCKS, np.ones(BLOCKS) / BLOCKS, RESAMPLES)
    redrawn = [(np.tensordot(draw, costs, 1) + unusual).min(axis=1).argmin() for draw in draws]
    doubt_deg = max(by_chance_deg, np.percentile(moves_deg[redrawn], 90), np.diff(TURNS_DEG)[0])
    if doubt_deg > MOST_DOUBT_DEG or best in (0, len(TURNS_DEG) - 1):
        return None
    return Turn(
        float(TURNS_DEG[best]), round(float(doubt_deg), 1), float(OFFSETS_DB[total[best].argmin()])
    )
