"""The shipped aligner on Munich's outlines, which it was not trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import beamckm_ros
from beamckm_ros import load_site
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.aligner import Posterior
from beamckm_ros.model.checkpoint import load_model
from beamckm_ros.model.cities import plausible_cities
from beamckm_ros.model.wall_pairs import wall_pairs
from beamckm_ros.site.buildings import Footprints


@pytest.fixture(scope="module")
def aligner():
    return load_model(SHIPPED_MODEL, "cpu").aligner


@pytest.fixture(scope="module")
def munich():
    return load_site(Path(beamckm_ros.__file__).parent / "sim/munich/site.yaml").footprints


def apart_m(one, other):
    """The mean distance between the same corners of two maps."""
    corners = [shapely.get_coordinates(city.outlines) for city in (one, other)]
    return np.linalg.norm(corners[0] - corners[1], axis=1).mean()


def terrace(houses=6):
    west_m = 11.0 * np.arange(houses)
    return Footprints.repaired(shapely.box(west_m, 0, west_m + 11, 14), np.full(houses, 12.0))


def test_the_slopes_are_those_of_the_misfits():
    changes = 0.2 * np.random.default_rng(0).normal(size=(6, 4))
    pairs = wall_pairs(terrace().moved(changes), 1.0)
    mended = pairs.misfits + (pairs.slopes @ -changes.ravel()).reshape(pairs.misfits.shape)
    party_walls = (pairs.features[:, 7] == -1) & (np.abs(mended[:, 1]) < 1) & pairs.usable[:, 1]
    assert party_walls.sum() == 5
    assert np.abs(pairs.misfits[party_walls]).mean() > 0.1
    assert np.abs(mended[party_walls]).max() < 0.01


def test_the_posterior_s_draws_have_the_inverse_of_its_precision():
    pairs, rng = wall_pairs(terrace(3), 1.0), np.random.default_rng(0)
    weights = rng.uniform(0, 3, pairs.misfits.shape)
    slopes = pairs.slopes.toarray()
    covariance = np.linalg.inv(np.eye(12) + slopes.T @ (weights.reshape(-1, 1) * slopes))
    draws = Posterior(pairs, weights).deviations(20_000, rng)
    assert np.cov(draws) == pytest.approx(covariance, abs=0.02)


@pytest.mark.parametrize("map_error", [0.5, 1.0])
def test_it_moves_buildings_back_and_knows_how_well(aligner, munich, map_error):
    known = munich.perturbed(np.random.default_rng(0), map_error)
    (likeliest, *draws), estimate = plausible_cities(known, aligner)
    left_m = apart_m(likeliest, munich)
    assert left_m < 0.6 * apart_m(known, munich)
    assert 0.6 < np.mean([apart_m(draw, likeliest) for draw in draws]) / left_m < 1.6
    assert estimate == pytest.approx(map_error, rel=0.25)


def test_an_exact_map_is_left_alone_even_if_it_is_said_to_be_wrong(aligner, munich):
    cities, estimate = plausible_cities(munich, aligner)
    assert estimate == 0
    assert max(apart_m(city, munich) for city in cities) < 1e-9
    assert apart_m(plausible_cities(munich, aligner, 1.0)[0][0], munich) < 0.2


def test_guessed_heights_vary_while_their_outlines_stay(aligner, munich):
    guessed = replace(munich, heights_m=np.full(len(munich), 15.0), guessed_share=1.0)
    cities, _ = plausible_cities(guessed, aligner)
    assert max(apart_m(city, munich) for city in cities) < 1e-9
    assert np.std([city.heights_m for city in cities]) > 1.5
    assert np.ptp([city.heights_m for city in plausible_cities(guessed, aligner, 0.0)[0]]) == 0


_CORNER = st.tuples(st.integers(0, 12), st.integers(0, 12))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(_CORNER, min_size=3, max_size=6), max_size=5), st.sampled_from([0.05, 3]))
def test_any_heap_of_outlines_stays_near_where_it_was(aligner, rings, scale):
    shapes = np.array([shapely.Polygon(scale * np.array(ring)) for ring in rings], object)
    known = Footprints.repaired(shapes, np.full(len(rings), 9.0))
    for city in plausible_cities(known, aligner, 1.0)[0]:
        assert np.all(shapely.hausdorff_distance(city.outlines, known.outlines) < 10)
        assert np.all((city.heights_m > 5) & (city.heights_m < 16))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_aligns_as_the_cpu_does(aligner, munich):
    known = munich.perturbed(np.random.default_rng(0))
    on_gpu = plausible_cities(known, load_model(SHIPPED_MODEL, "cuda").aligner)[0][0]
    assert apart_m(on_gpu, plausible_cities(known, aligner)[0][0]) < 0.02
