import json

import numpy as np
import pytest
import shapely
from block_site import blocks, feature

from beamckm_ros import InputError
from beamckm_ros.site.buildings import Footprints

SQUARE = shapely.box(0, 0, 10, 10)


@pytest.fixture
def read(tmp_path):
    site = blocks(tmp_path)

    def written(*features, text=None):
        site.buildings.write_text(text or json.dumps({"features": features}), "utf-8-sig")
        return site.footprints

    return written


@pytest.mark.parametrize(
    ("tags", "height_m", "guessed"),
    [
        ({"height": 12}, 12, 0),
        ({"HEIGHT": "180m"}, 180, 0),
        ({"height": "12,5"}, 12.5, 0),
        ({"height": "40'"}, 12.192, 0),
        ({"height": None, "building:levels": "4"}, 12, 1),
        ({"height": 15, "height_guessed": True}, 15, 1),
        ({}, 15, 1),
    ],
)
def test_heights_are_read_as_meant(read, tags, height_m, guessed):
    footprints = read(feature(SQUARE, **tags))
    assert footprints.heights_m == pytest.approx([height_m])
    assert footprints.guessed_share == guessed


def test_courtyards_stay_open_and_crossed_rings_are_mended(read):
    court = shapely.box(-40, -40, -10, -10) - shapely.box(-30, -30, -20, -20)
    bow_tie = shapely.Polygon([(0, 0), (20, 20), (20, 0), (0, 20)])
    footprints = read(
        feature(court, height=9), feature(bow_tie, height=7), feature(shapely.Point(0, 0))
    )
    points_m = np.array([(-35, -35), (-25, -25), (2, 10), (18, 10), (10, 18)])
    assert footprints.roof_m(points_m).tolist() == [9, 0, 7, 7, 0]


def test_bad_buildings_are_refused_with_the_cause(read):
    with pytest.raises(InputError, match=r"feature 1: height is 'tall'"):
        read(feature(SQUARE), feature(SQUARE, height="tall"))
    with pytest.raises(InputError, match="not GeoJSON"):
        read(text="<osm/>")
    with pytest.raises(InputError, match="no building outline"):
        read()
    with pytest.raises(InputError, match="no valid GeoJSON geometry"):
        read({"geometry": {"type": "Polygon", "coordinates": [[1, 2]]}})
    with pytest.raises(InputError, match="EPSG:4326"):
        read({"geometry": shapely.box(4e5, 5e6, 5e5, 6e6).__geo_interface__})
    with pytest.raises(InputError, match=r"9\.0 km from"):
        read(feature(shapely.box(9000, 0, 9010, 10)))


def test_the_estimated_error_follows_the_real_one():
    east_m, north_m = 12 * np.mgrid[:20, :8].reshape(2, -1) * [[1], [2]]
    terraces = Footprints(
        shapely.box(east_m, north_m, east_m + 12, north_m + 12), np.full(160, 9.0)
    )
    rng = np.random.default_rng(0)
    assert terraces.misplacement() == 0
    assert 0.7 < terraces.perturbed(rng, 1).misplacement() < 1.4
