"""The priors against closed forms."""

import numpy as np
import pytest
from block_site import SLAB, TOWER, boxes, db
from scipy.special import fresnel

from beamckm_ros.radio import prior
from beamckm_ros.radio.arrays import direction_to
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site import Area, Station
from beamckm_ros.site.buildings import Footprints

STATION = Station(id="a", position={"east_m": -70, "north_m": 0, "up_m": 10}, heading_deg=90)
GRID = Grid.around(STATION, Area(size_m=256), [30.0])
CELL = (0, 32, 47)  # east 62, north 2
AT_M = GRID.centres_m(30.0)[CELL[1:]]


def friis_db(position_m, carrier_hz=2.4e9):
    return -20 * np.log10(
        4 * np.pi * np.linalg.norm(position_m - STATION.position_m) * carrier_hz / 3e8
    )


def fresnel_db(cosine, permittivity, tm=False):
    root, lead = np.sqrt(permittivity - 1 + cosine**2), cosine * (permittivity if tm else 1)
    return db(abs((lead - root) / (lead + root)) ** 2)


@pytest.mark.parametrize("carrier_hz", [0.9e9, 2.4e9, 28e9])
def test_the_line_of_sight_prior_is_friis_until_a_building_blocks_it(carrier_hz):
    open_db = db(prior.line_of_sight(Footprints.none(), STATION, GRID, carrier_hz)[CELL][0, 0])
    blocked_db = db(prior.line_of_sight(boxes(TOWER), STATION, GRID, carrier_hz)[CELL][0, 0])
    assert open_db == pytest.approx(friis_db(AT_M, carrier_hz), abs=0.02)
    assert blocked_db == pytest.approx(open_db - prior.BLOCKED_LOSS_DB, abs=0.01)


def test_an_open_field_has_the_direct_ray_and_the_ground_s():
    image_m = AT_M * [1, 1, -1]
    grazing = 40 / np.linalg.norm(image_m - STATION.position_m)
    ground_db = friis_db(image_m) + fresnel_db(grazing, 13.7 - 1.1j, tm=True)
    expected_db = db(10 ** (friis_db(AT_M) / 10) + 10 ** (ground_db / 10))
    paths = prior.multipath(Footprints.none(), STATION, GRID, 2.4e9)[CELL]
    assert db(paths[:, 0].sum()) == pytest.approx(expected_db, abs=0.3)


def test_a_hidden_cell_is_reached_by_way_of_the_mirror_image():
    image_m = AT_M + np.array([0, 2 * (SLAB[1] - AT_M[1]), 0])
    cosine = image_m[1] / np.linalg.norm(image_m - STATION.position_m)
    power, *direction, _ = prior.multipath(boxes(TOWER, SLAB), STATION, GRID, 2.4e9)[CELL][0]
    assert db(power) == pytest.approx(friis_db(image_m) + fresnel_db(cosine, 5.24 - 0.69j), abs=0.5)
    assert direction == pytest.approx(direction_to(STATION, image_m), abs=0.05)


def test_just_inside_a_roof_s_shadow_the_loss_is_that_of_a_knife_edge():
    grid, edge_m = GRID._replace(heights_m=np.array([90.0])), np.array([-50, 0.3, 25])
    at_m = grid.centres_m(90.0)[CELL[1:]]
    legs_m = np.linalg.norm([edge_m - STATION.position_m, at_m - edge_m], axis=1)
    detour_m = legs_m.sum() - np.linalg.norm(at_m - STATION.position_m)
    sine, cosine = fresnel(2 * np.sqrt(detour_m / 0.125))
    loss_db = db(((0.5 - sine) ** 2 + (0.5 - cosine) ** 2) / 2)
    paths = prior.multipath(boxes((-50, -250, -40, 250, 25)), STATION, grid, 2.4e9)[CELL]
    assert loss_db < -15
    assert db(paths[:, 0].sum()) == pytest.approx(friis_db(at_m) + loss_db, abs=2)


def test_a_mast_that_a_wrong_height_buries_still_transmits():
    paths = prior.multipath(boxes((-75, -5, -65, 5, 11)), STATION, GRID, 2.4e9)[CELL]
    assert db(paths[:, 0].sum()) == pytest.approx(friis_db(AT_M), abs=2)
