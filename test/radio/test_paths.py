import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamckm_ros.radio.arrays import (
    dft_directions,
    direction_to,
    point_at,
    random_beams,
    steer,
    wide_beam,
)
from beamckm_ros.radio.covariance import covariance_of, gain_of, peak_gain
from beamckm_ros.radio.paths import condense
from beamckm_ros.site import Array, Station
from beamckm_ros.site.frames import panel_axes

arrays = st.builds(
    Array, columns=st.integers(1, 9), rows=st.integers(1, 5), spacing=st.floats(0.2, 1.2)
)
seeds = st.integers(0, 1000)


@given(arrays, st.floats(0, 360), st.floats(-60, 60), seeds)
def test_gain_is_the_sum_of_the_elements_fields(array, heading_deg, tilt_deg, seed):
    rng = np.random.default_rng(seed)
    at = {"east_m": 0, "north_m": 0, "up_m": 5}
    station = Station(id="s", position=at, heading_deg=heading_deg, tilt_deg=tilt_deg, array=array)
    offset_m = rng.normal(0, 50, 3)
    _, left, up = panel_axes(heading_deg, tilt_deg)
    elements = [c * left - r * up for c in range(array.columns) for r in range(array.rows)]
    phases = np.exp(2j * np.pi * array.spacing * (elements @ offset_m) / np.linalg.norm(offset_m))
    target_m = station.position_m + offset_m
    beams = np.r_[random_beams(array, 3, rng), [point_at(station, target_m)]]
    paths = np.array([[[1, *direction_to(station, target_m), 0]]], np.float32)

    expected = np.abs(beams @ phases) ** 2
    assert gain_of(paths, array, beams)[0] == pytest.approx(expected, abs=1e-3)
    covariance = covariance_of(paths, array)[0]
    assert np.einsum("bm,mn,bn->b", beams.conj(), covariance, beams) == pytest.approx(
        expected, abs=1e-3
    )
    assert [expected[-1], peak_gain(paths, array)[0]] == pytest.approx([array.size] * 2)


@given(arrays, seeds)
def test_condensing_keeps_the_power_and_a_valid_covariance(array, seed):
    rng = np.random.default_rng(seed)
    paths = np.c_[rng.lognormal(0, 2, 40), rng.uniform(-4, 4, (40, 2)), rng.exponential(0.5, 40)]
    few = condense(paths[None].astype(np.float32), array)
    assert few[..., 0].sum() == pytest.approx(paths[:, 0].sum(), rel=1e-4)
    assert np.linalg.eigvalsh(covariance_of(few, array)).min() > -1e-6 * paths[:, 0].sum()


def test_a_bundle_of_rays_becomes_one_path_with_their_spread():
    rays = np.array([[(1, 2 + off, 0, 0) for off in np.linspace(-0.1, 0.1, 21)]], np.float32)
    assert condense(rays, Array())[0, 0] == pytest.approx([21, 2, 0, rays[0, :, 1].std()], abs=1e-4)


@given(arrays)
def test_the_codebook_is_orthonormal_and_the_wide_beam_has_full_power(array):
    book = steer(array, dft_directions(array))
    assert book @ book.conj().T == pytest.approx(np.eye(array.size))
    assert np.linalg.norm(wide_beam(array)) == pytest.approx(1)
