import numpy as np
import pytest
from block_site import BLOCKS, boxes, db

from beamckm_ros.radio import ensemble, prior
from beamckm_ros.radio.arrays import random_beams
from beamckm_ros.radio.covariance import gain_of
from beamckm_ros.radio.diffraction import Rays
from beamckm_ros.radio.ensemble import consensus
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site import Area, Station

STATION = Station(id="a", position={"east_m": -70, "north_m": 0, "up_m": 10}, heading_deg=90)
GRID = Grid.around(STATION, Area(size_m=256), [30.0, 40.0])
BEHIND = (0, 32, 60)


def total_db(paths):
    return db(paths[..., 0].sum(axis=-1))


@pytest.mark.parametrize("open_cities", [2, 3])
def test_the_median_follows_the_majority_and_the_mean_keeps_the_rest(open_cities):
    low, high = (boxes((-6, -250, -2, 250, height_m)) for height_m in (12, 28))
    lit_db, dark_db = (
        total_db(prior.multipath(c, STATION, GRID, 2.4e9)[BEHIND]) for c in (low, high)
    )
    median, mean = consensus([low] * open_cities + [high] * (5 - open_cities), STATION, GRID, 2.4e9)
    assert dark_db < lit_db - 20
    assert (total_db(median[BEHIND]) > lit_db - 2) == (open_cities == 3)
    assert (total_db(median[BEHIND]) < lit_db - 15) == (open_cities == 2)
    assert total_db(mean[BEHIND]) == pytest.approx(lit_db + db(open_cities / 5), abs=1)


def test_copies_of_one_city_come_nearer_to_a_dense_prior_than_a_quick_one_does():
    given, beams = (STATION, GRID, 2.4e9), random_beams(STATION.array, 8, np.random.default_rng(0))
    dense = prior.multipath(boxes(*BLOCKS), *given, Rays(20.0, 20.0, 0.3, ensemble.BLUR_CELLS))
    quick, pooled = prior.multipath(boxes(*BLOCKS), *given), consensus([boxes(*BLOCKS)] * 9, *given)
    true_db, *gains_db = (
        np.maximum(db(gain_of(paths, STATION.array, beams)), -123)
        for paths in (dense, quick, *pooled)
    )
    quick_db, median_db, mean_db = (np.abs(gain_db - true_db).mean() for gain_db in gains_db)
    assert max(median_db, mean_db) < quick_db < 1


def test_neither_threads_nor_a_limit_on_memory_change_the_result(monkeypatch):
    cities = [boxes(*BLOCKS).perturbed(np.random.default_rng(seed)) for seed in range(3)]
    whole = consensus(cities, STATION, GRID, 2.4e9).median
    monkeypatch.setattr(ensemble, "THREADS", 1)
    assert np.array_equal(consensus(cities, STATION, GRID, 2.4e9).median, whole)
    monkeypatch.setattr(ensemble, "MOST_CELLS", 1000)
    by_layer = consensus(cities, STATION, GRID, 2.4e9).median
    assert np.abs(total_db(by_layer + 1e-13) - total_db(whole + 1e-13)).mean() < 0.3
