import numpy as np
import pytest
import torch
from block_site import BLOCKS, HIDDEN_M, blocks, db, station

from beamckm_ros import ChannelMap, InputError, build_map
from beamckm_ros.maps import cache
from beamckm_ros.maps.diffusion import compile_layer, fit_scales
from beamckm_ros.maps.field import Field, pack, unpack
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.beam_inputs import BeamInputs
from beamckm_ros.model.checkpoint import load_model, save_model
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.readout import Readout
from beamckm_ros.radio import sionna_check
from beamckm_ros.radio.arrays import point_at, random_beams
from beamckm_ros.radio.covariance import gain_of
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.prior import gain_at_1_m

BEAM = np.full(16, 0.25)


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """Lists the fields in a cache of the test's own."""
    monkeypatch.setenv("BEAMCKM_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: {(path, path.stat().st_ino) for path in cache.cache_dir().iterdir()}


def test_only_what_changed_is_rebuilt(tmp_path, cached):
    build_map(blocks(tmp_path), "prior")
    first = cached()
    build_map(blocks(tmp_path, noise_dbm=-90, name="renamed"), "prior")
    assert cached() == first
    moved = [station("a", -70, 0, 90), station("b", 80, -24, 280)]
    build_map(blocks(tmp_path, stations=moved), "prior")
    assert len(cached() - first) == 1


def test_a_changed_building_file_or_model_is_not_served_an_old_map(tmp_path, cached):
    site = blocks(tmp_path, stations=[station("a", -70, 0, 90)])
    beam, model_path = point_at(site.stations[0], HIDDEN_M), tmp_path / "own.safetensors"
    hidden_db = build_map(site, "prior").gain_db("a", beam, HIDDEN_M)
    blocks(tmp_path, blocks=BLOCKS[1:])
    assert build_map(site, "prior").gain_db("a", beam, HIDDEN_M) > hidden_db + 10

    model, gains_db = load_model(SHIPPED_MODEL, "cpu"), []
    for _ in range(2):
        save_model(model, model_path, {})
        gains_db.append(
            build_map(site.with_controller(model=model_path)).gain_db("a", beam, HIDDEN_M)
        )
        model.head.mix[-1].bias += 1
    assert gains_db[1] > gains_db[0] + 3


def test_a_damaged_cache_is_rebuilt_and_a_full_one_is_trimmed(tmp_path, cached, monkeypatch):
    site = blocks(tmp_path)
    gain_db = build_map(site, "prior").gain_db("a", BEAM, HIDDEN_M)
    for path, _ in cached():
        path.write_bytes(path.read_bytes()[:1000])
    assert build_map(site, "prior").gain_db("a", BEAM, HIDDEN_M) == gain_db
    monkeypatch.setattr(cache, "LIMIT_GB", 0.6e6 / 2**30)
    build_map(site, "line_of_sight")
    assert sum(path.stat().st_size for path, _ in cached()) < 0.6e6


def test_a_map_says_what_really_made_it(tmp_path, caplog):
    assert build_map(blocks(tmp_path)).source == "diffusion"
    assert not caplog.text
    assert build_map(blocks(tmp_path, buildings=None)).source == "prior"
    assert "comes from the prior: an open field" in caplog.text
    with pytest.raises(InputError, match="'raytrace', not 'guess'"):
        build_map(blocks(tmp_path), "guess")


def test_sionna_that_is_missing_or_cannot_start_is_explained(monkeypatch):
    check = sionna_check.require_sionna.__wrapped__
    monkeypatch.setattr(sionna_check.importlib.util, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install 'sionna-rt"):
        check()
    monkeypatch.setattr(sionna_check.importlib.util, "find_spec", lambda _: True)
    monkeypatch.setattr(sionna_check, "_PROBE", "import os; os._exit(134)")
    with pytest.raises(InputError, match="libllvm19"):
        check()


def test_a_saved_map_opens_only_for_its_own_stations(tmp_path):
    site, path = blocks(tmp_path), tmp_path / "map.safetensors"
    made = build_map(site, "prior")
    made.save(path)
    opened = ChannelMap.load(path, site)
    assert opened.source == "prior"
    assert np.array_equal(opened.covariance("b", HIDDEN_M), made.covariance("b", HIDDEN_M))
    with pytest.raises(InputError, match="another heading_deg of station 'a'"):
        ChannelMap.load(path, blocks(tmp_path, stations=[station("a", -70, 0, 91)]))


def test_gain_is_the_hermitian_form_between_layers_too(tmp_path):
    channel_map, rng = build_map(blocks(tmp_path), "prior"), np.random.default_rng(0)
    points_m = rng.uniform((-96, -96, 26), (96, 96, 34), (500, 3))
    (beam,) = random_beams(channel_map.site.stations[0].array, 1, rng)
    form = np.einsum("m,pmn,n->p", beam.conj(), channel_map.covariance("a", points_m), beam).real
    gain_db = channel_map.gain_db("a", beam, points_m)
    assert np.maximum(gain_db, -200) == pytest.approx(np.maximum(db(form), -200), abs=0.01)
    assert channel_map.gain_db("a", beam, np.empty((0, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("name", "beam", "position_m", "cause"),
    [
        ("c", BEAM, HIDDEN_M, "no station 'c'"),
        ("a", BEAM[:8], HIDDEN_M, "16 finite weights"),
        ("a", BEAM, (0, 0), "east, north, up"),
        ("a", BEAM, (0, 0, 90), "outside the mapped volume"),
        ("a", BEAM, (np.nan, 0, 30), "outside the mapped volume"),
    ],
)
def test_a_bad_query_names_the_cause(tmp_path, name, beam, position_m, cause):
    with pytest.raises(InputError, match=cause):
        build_map(blocks(tmp_path), "prior").gain_db(name, beam, position_m)


def test_between_layers_each_direction_goes_by_decibels():
    paths = np.zeros((2, 1, 1, 2, 4), np.float32)
    paths[:, 0, 0, :, 0], paths[..., 1, 1] = [[1e-6, 1e-8], [1e-6, 1e-10]], 5
    field = Field(Grid(0.0, 0.0, 4.0, 1, 1, np.array([20.0, 24.0])), pack(paths))
    powers = field.paths_at(np.array([(2, 2, 20), (2, 2, 22), (2, 2, 24)], float))[..., 0]
    expected_db = np.array([(-60, -80), (-60, -90), (-60, -100)])
    assert db(powers[:, :2] + powers[:, 2:]) == pytest.approx(expected_db, abs=0.02)


def test_packing_loses_next_to_nothing():
    paths = np.array([[3e-9, -7.3, 1.25, 0.04], [0, 0, 0, 0]], np.float32)
    restored = unpack(pack(paths))
    assert restored[:, 0] == pytest.approx(paths[:, 0], rel=1e-3, abs=0)
    assert restored[:, 1:] == pytest.approx(paths[:, 1:], abs=2e-3)


def test_the_compiled_field_matches_the_model_on_beams_that_were_not_probed(tmp_path):
    site, model = blocks(tmp_path), load_model(SHIPPED_MODEL, "cpu")
    grid = Grid.around(site.stations[0], site.area, [30.0])
    (scene,) = scenes_for(model, site.footprints, site.stations[0], grid, site.carrier_hz, 1.0)
    beam, inputs = (
        random_beams(scene.array, 1, np.random.default_rng(7)),
        BeamInputs(scene, model.like),
    )
    correlation = inputs.correlation(torch.from_numpy(beam))
    readout = Readout(inputs, *np.indices(grid.shape[1:]).reshape(2, -1))
    direct = readout.gains(model, model(*inputs.for_beams(correlation))[0], correlation).numpy()
    compiled = gain_of(compile_layer(model, scene), scene.array, beam) / gain_at_1_m(
        site.carrier_hz
    )
    assert np.abs(db(compiled.ravel() + 1e-8) - db(direct.ravel() + 1e-8)).mean() < 0.5


def test_the_fit_recovers_paths_thirty_decibels_apart():
    responses = torch.rand(50, 3, 32, generator=torch.Generator().manual_seed(0)) ** 20
    true = torch.tensor([1e-3, 1.0, 0.03])
    assert torch.allclose(
        fit_scales(responses, true @ responses).median(dim=0).values, true, rtol=0.1
    )
