from itertools import pairwise

import numpy as np
import pytest
import torch
from block_site import HIDDEN_M, blocks, db
from hypothesis import given
from hypothesis import strategies as st

from beamckm_ros import build_map
from beamckm_ros.control.lookup import Radio
from beamckm_ros.control.paper import field_link
from beamckm_ros.control.policy import Slot
from beamckm_ros.control.rate import Ensemble, rate_and_gradient
from beamckm_ros.control.sca import ascend, ascend_field
from beamckm_ros.control.unrolled import SampledRate
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.beam_inputs import BeamInputs
from beamckm_ros.model.checkpoint import load_model
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.radio.arrays import point_at, random_beams
from beamckm_ros.radio.covariance import lag_offsets, lags_of
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site import Array

arrays = st.sampled_from([Array(), Array(columns=4, rows=4), Array(columns=1, rows=3)])
seeds = st.integers(0, 10_000)
DEVICES = [
    "cpu",
    pytest.param(
        "cuda",
        marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    ),
]


def random_problem(array, seed):
    rng = np.random.default_rng(seed)
    paths = np.dstack(
        [rng.lognormal(0, 3, (5, 4)), rng.uniform(-4, 4, (5, 4, 2)), rng.random((5, 4)) / 4]
    )
    lags = lags_of(paths.astype(np.float32), array)
    return Ensemble(lags, rng.dirichlet(np.ones(5)), lag_offsets(array)), *random_beams(
        array, 2, rng
    )


def slopes(objective, weights, direction, step):
    """Along `direction`: by central differences, and from the Wirtinger gradient."""
    rise = objective(weights + step * direction)[0] - objective(weights - step * direction)[0]
    return rise / (2 * step), 2 * np.vdot(objective(weights)[1], direction).real


@pytest.fixture(scope="module")
def hidden_link(tmp_path_factory):
    site = blocks(tmp_path_factory.mktemp("site"))
    grid = Grid.around(site.stations[0], site.area, [30.0])
    model = load_model(SHIPPED_MODEL, "cpu")
    (scene,) = scenes_for(model, site.footprints, site.stations[0], grid, site.carrier_hz, 1.0)
    return scene, point_at(site.stations[0], HIDDEN_M)


def sampled_rate(scene, device):
    model = load_model(SHIPPED_MODEL, device).double()
    return SampledRate(model, scene, np.array([24, 24, 25]), np.array([39, 40, 39]), 10**11.7)


@given(arrays, seeds)
def test_the_field_s_gradient_matches_finite_differences(array, seed):
    ensemble, weights, direction = random_problem(array, seed)
    numeric, exact = slopes(lambda w: rate_and_gradient(ensemble, w), weights, direction, 1e-6)
    assert exact == pytest.approx(numeric, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("device", DEVICES)
def test_the_gradient_through_the_sampler_matches_finite_differences(hidden_link, device):
    objective = sampled_rate(hidden_link[0], device)
    weights, *directions = random_beams(Array(), 3, np.random.default_rng(0))
    for direction in directions:
        numeric, exact = slopes(objective, weights, direction, 1e-6)
        assert exact == pytest.approx(numeric, rel=1e-5)


@pytest.mark.parametrize("held", [0, 1], ids=["through adaLN", "through the prior"])
def test_each_of_the_two_paths_carries_its_own_gradient(hidden_link, held):
    model = load_model(SHIPPED_MODEL, "cpu").double()
    inputs = BeamInputs(hidden_link[0], model.like)
    weights, direction = torch.from_numpy(random_beams(Array(), 2, np.random.default_rng(1)))[
        :, None
    ]
    fixed = inputs.for_beams(inputs.correlation(weights))[held]

    def output(step):
        given = list(inputs.for_beams(inputs.correlation(weights + step * direction)))
        given[held] = fixed
        return model(*given).square().mean()

    step = torch.zeros((), dtype=torch.float64, requires_grad=True)
    (exact,) = torch.autograd.grad(output(step), step)
    assert abs(exact) > 1e-8
    assert exact.item() == pytest.approx((output(1e-5) - output(-1e-5)).item() / 2e-5, rel=1e-3)


@given(arrays, seeds)
def test_the_rate_never_falls_and_compiled_sca_is_the_same_rule(array, seed):
    ensemble, start, _ = random_problem(array, seed)
    runs = [ascend_field(ensemble, start[None], count, 0.0) for count in range(8)]
    assert all(before[1] <= after[1] for before, after in pairwise(runs))
    weights, rate = ascend(lambda w: rate_and_gradient(ensemble, w), start, 7, 0.0)
    assert rate == pytest.approx(runs[-1][1])
    assert np.linalg.norm(weights) <= 1 + 1e-12
    assert weights[0].imag == pytest.approx(0)


def test_unrolled_sca_climbs_from_a_blocked_beam_to_the_reflection(hidden_link):
    objective = sampled_rate(hidden_link[0], "cpu")
    rates = [ascend(objective, hidden_link[1], count, 0.0)[1] for count in range(4)]
    assert rates == sorted(rates)
    assert rates[-1] > rates[0] + 3


@pytest.mark.parametrize("array", [{"columns": 16}, {"columns": 4, "rows": 4}])
def test_field_sca_ends_within_a_tenth_of_a_decibel_of_the_top_eigenvector(tmp_path, array):
    at = {"east_m": -70, "north_m": 0, "up_m": 10}
    site = blocks(
        tmp_path, stations=[{"id": "a", "position": at, "heading_deg": 90, "array": array}]
    )
    channel_map = build_map(site, "prior")
    field = channel_map.fields["a"]
    radio, points_m = (
        Radio.of(site.stations[0], field, site.noise_dbm),
        field.grid.centres_m(30).reshape(-1, 3),
    )
    covariances = channel_map.covariance("a", points_m)
    best_db = db(np.linalg.eigvalsh(covariances)[:, -1])
    alive = best_db > -123
    beams = np.array(
        [field_link("a", radio, Slot(0, at_m, np.zeros(3), 0)).weights for at_m in points_m[alive]]
    )
    got_db = db(np.einsum("pm,pmn,pn->p", beams.conj(), covariances[alive], beams).real)
    assert alive.sum() > 1000
    assert (best_db[alive] - got_db).max() < 0.1
