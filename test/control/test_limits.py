from itertools import product

import numpy as np
import pytest
from block_site import HIDDEN_M, blocks, station

from beamckm_ros import Controller, InputError, Report, build_map
from beamckm_ros.radio.hardware import can_make, codebook

ONLY_A = station("a", -70, 0, 90)
PANEL = {"array": {"columns": 4, "rows": 4}}


def decide(site, channel_map, position_m=HIDDEN_M):
    return Controller(site, channel_map).step(Report("u1", 0, position_m, sigma_m=0.01))


@pytest.mark.parametrize(
    "settings", [{}, {"policy": "paper"}, {"sca": "unrolled"}], ids=["field", "paper", "unrolled"]
)
@pytest.mark.parametrize(
    "keys",
    [
        {"hardware": {"phase_bits": 1}},
        {"hardware": {"phase_bits": 6}} | PANEL,
        {"hardware": {"dft_codebook": 2}} | PANEL,
        {"hardware": {"codebook_deg": [[0] * 16, [0, 180] * 8]}},
    ],
)
def test_every_beam_is_one_that_the_station_can_make(tmp_path, settings, keys):
    site = blocks(tmp_path, stations=[ONLY_A | keys], controller=settings)
    controller, rng = Controller(site, build_map(site, "prior")), np.random.default_rng(0)
    places_m = [*rng.uniform((-90, -90, 26), (90, 90, 34), (3, 3)), (0, 500, 300)]
    decisions = [controller.step(Report("u1", n, tuple(at_m))) for n, at_m in enumerate(places_m)]
    for decision in (*decisions, controller.coast("u1", 9)):
        assert can_make(site.stations[0], decision.weights)


@pytest.mark.parametrize("hardware", [{"phase_bits": 2}, {"dft_codebook": 2}])
# The predictive policy gives up a little of the map's best gain to cover a second path.
@pytest.mark.parametrize(("policy", "loss_db"), [("paper", 0.2), ("predictive", 0.5)])
def test_the_beam_is_about_the_best_that_the_hardware_allows(tmp_path, hardware, policy, loss_db):
    site = blocks(tmp_path, stations=[ONLY_A | {"array": {"columns": 8}, "hardware": hardware}])
    site = site.with_controller(policy=policy)
    channel_map, (only,) = build_map(site, "prior"), site.stations
    allowed = codebook(only.array, only.hardware)
    if not len(allowed):
        allowed = np.array(list(product([1], *[[1, 1j, -1, -1j]] * 7))) / 8**0.5
    for position_m in (HIDDEN_M, (-42, 18, 30), (42, 26, 30), (-22, -30, 30)):
        covariance = channel_map.covariance("a", position_m)
        best = ((allowed.conj() @ covariance) * allowed).sum(axis=1).real.max()
        got_db = channel_map.gain_db("a", decide(site, channel_map, position_m).weights, position_m)
        assert got_db > 10 * np.log10(best) - loss_db


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"hardware": {"phase_bits": 3, "dft_codebook": 1}}, "exclude each other"),
        ({"hardware": {"codebook_deg": [[0, 90]]}}, "needs 16 phases"),
        ({"hardware": {"dft_codebook": 8}, "array": {"columns": 8, "rows": 8}}, "more than 1024"),
    ],
)
def test_impossible_hardware_is_named(tmp_path, keys, cause):
    with pytest.raises(InputError, match=cause):
        blocks(tmp_path, stations=[ONLY_A | keys])
