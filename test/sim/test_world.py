from dataclasses import replace

import numpy as np
import pytest

from beamckm_ros import ChannelMap, InputError, load_site
from beamckm_ros.control.protocol.messages import Beam, no_weights
from beamckm_ros.nodes.demo import MUNICH
from beamckm_ros.radio.arrays import point_at
from beamckm_ros.sim.scenario import Route, load_scenario
from beamckm_ros.sim.world import World

SITE = load_site(MUNICH / "site.yaml")
STATION = SITE.stations[0]


@pytest.fixture(scope="module")
def scenario():
    return load_scenario(MUNICH / "scenario.yaml", SITE)


@pytest.fixture(scope="module")
def track_m(scenario):
    return np.array([scenario.routes[0].position_m(t) for t in np.arange(0, 70, 0.1)])


def test_a_route_is_a_loop_at_constant_speed():
    route = Route(uav="u", speed_mps=2, waypoints_m=[(0, 0, 10), (3, 0, 10), (3, 4, 10)])
    assert route.position_m(2.5) == pytest.approx([3, 2, 10])
    assert route.position_m(4.75) == pytest.approx([1.5, 2, 10])
    assert route.position_m(6.5) == pytest.approx([1, 0, 10])


def test_the_demo_flies_clear_of_the_buildings_and_its_stations_stand_in_streets(track_m):
    assert np.all(SITE.footprints.roof_m(track_m[:, :2], 5) < track_m[:, 2] - 3)
    assert not SITE.footprints.roof_m(np.array([s.position_m[:2] for s in SITE.stations]), 2).any()
    assert sum(file.stat().st_size for file in MUNICH.iterdir()) < 6e6


def test_the_demo_s_straight_lines_are_free_space_at_best_and_mostly_blocked(scenario, track_m):
    truth, of_free_space = ChannelMap.load(scenario.truth, SITE), []
    for station in SITE.stations:
        aims, covariance = point_at(station, track_m), truth.covariance(station.id, track_m)
        gain = np.einsum("sn,snm,sm->s", aims.conj(), covariance, aims).real
        distance_m = np.linalg.norm(track_m - station.position_m, axis=1)
        of_free_space.append(gain / (16 * (299_792_458 / 2.4e9 / (4 * np.pi * distance_m)) ** 2))
    assert 0.8 < np.max(of_free_space) < 4
    assert np.all(np.median(of_free_space, axis=1) < 0.1)


def test_a_beam_is_heard_until_it_expires_or_goes_off(scenario):
    world = World(SITE, scenario.model_copy(update={"rss_sigma_db": 0}))
    at_m = world.position_m("u1", 3)
    beam = Beam("u1", STATION.id, 7, 101.0, point_at(STATION, at_m))
    world.radiate(beam)
    (full,) = world.measure("u1", 3, 100.0)
    assert (full.station, full.sequence) == (STATION.id, 7)
    assert world.measure("u1", 3, 101.1) == []
    for scale, rss_dbm in ((0.5, full.rss_dbm - 6.02), (1e-6, SITE.noise_dbm - 6)):
        world.radiate(replace(beam, weights=scale * beam.weights))
        assert world.measure("u1", 3, 100.0)[0].rss_dbm == pytest.approx(rss_dbm, abs=0.01)
    with pytest.raises(InputError):
        world.radiate(replace(beam, weights=beam.weights[:3]))
    world.radiate(replace(beam, weights=no_weights()))
    assert world.measure("u1", 3, 100.0) == []


def test_the_position_error_has_its_stated_size_and_drifts(scenario):
    world = World(SITE, scenario)
    errors_m = np.array([world.fix_m("u1", t) - world.position_m("u1", t) for t in range(2000)])
    assert errors_m.std() == pytest.approx(1.5, rel=0.15)
    assert np.diff(errors_m, axis=0).std() < 0.8


def test_a_route_for_an_unknown_uav_is_refused(tmp_path):
    file = tmp_path / "scenario.yaml"
    file.write_text("{truth: t, routes: [{uav: u9, waypoints_m: [[0, 0, 30]]}]}")
    with pytest.raises(InputError, match="'u9' is not in the site"):
        load_scenario(file, SITE)


def test_a_route_beyond_the_truth_is_refused(scenario):
    routes = (Route(uav="u1", waypoints_m=[(0, 0, 37), (0, 0, 90)]),)
    with pytest.raises(InputError, match="Keep the route of u1"):
        World(SITE, scenario.model_copy(update={"routes": routes}))
