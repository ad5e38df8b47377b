import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamckm_ros import InputError, load_site
from beamckm_ros.site import Area
from beamckm_ros.site.frames import LocalFrame, panel_axes

PLAIN = """\
origin: {lat: 40.754, lon: -73.98}
carrier_hz: 28000000000.0
stations:
  - id: a
    position: {east_m: -2, north_m: 166, up_m: 10}
    heading_deg: 45
"""


@pytest.fixture
def load(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
        return load_site(tmp_path / "site.yaml")

    return written


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN.replace("28000000000.0", "28e9"), "utf-8"),
        (PLAIN.replace("45", "045"), "utf-8"),
        (PLAIN.replace("45", "'45'"), "utf-8"),
        (PLAIN + "controller:\nuavs:\n", "utf-8"),
        (PLAIN.replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN, "utf-16"),
    ],
)
def test_files_as_people_type_them_mean_the_same(load, text, encoding):
    assert load(text, encoding) == load(PLAIN)


def test_an_id_that_yaml_takes_for_false_stays_text(load):
    assert load(PLAIN.replace("id: a", "id: no")).stations[0].id == "no"


MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}, *a{n}]}}\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("heading_deg", "heading"), r"stations\[0\].*'heading'.*'heading_deg'"),
        (PLAIN.replace("id: a", "id: 7th"), "not a ROS name"),
        (PLAIN + "uavs: [{id: a}]", "'a' is used 2 times"),
        (PLAIN + "carrier_hz: 2.4e9", "line 7.*given twice"),
        (PLAIN.replace("28000000000.0", "2.4"), "carrier_hz"),
        (PLAIN.replace("45", "nan"), "heading_deg"),
        (PLAIN.replace("origin: {lat: 40.754, lon: -73.98}\n", ""), "origin: this key is required"),
        (PLAIN.replace("east_m: -2, north_m: 166", "lat: -73.98, lon: 40.754"), "swapped"),
        (PLAIN.replace("166", "5000"), "outside the area"),
        (PLAIN + "buildings: nowhere.geojson", "no file .*nowhere.geojson"),
        (PLAIN + "area: {cell_m: 0.5}", "past the limit"),
        (PLAIN + "    array: {columns: 64, rows: 64}", "past the limit"),
        (PLAIN + "version: 2", "upgrade"),
        ("stations: [", "line 1"),
        ("", "key: value"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 2**21, "limit of 1 MB", id="large"),
        pytest.param(MERGE_BOMB, "(more than 1000|unknown) key", id="merges"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(load, text, cause):
    with pytest.raises(InputError, match=f"site.yaml.*{cause}"):
        load(text)


def test_a_station_can_be_placed_by_latitude_and_longitude(load):
    site = load(PLAIN.replace("east_m: -2, north_m: 166", "lat: 40.755, lon: -73.979"))
    # A thousandth of a degree there, from the radii of curvature of WGS 84.
    assert site.stations[0].position_m == pytest.approx([84.45, 111.05, 10], abs=0.02)


@given(st.floats(-85, 85), st.floats(-180, 180), st.floats(-5e3, 5e3), st.floats(-5e3, 5e3))
def test_a_point_survives_the_way_to_degrees_and_back(lat, lon, east_m, north_m):
    frame, point_m = LocalFrame(lat, lon), np.array([east_m, north_m])
    assert frame.to_site_m(frame.to_lon_lat_deg(point_m)) == pytest.approx(point_m, abs=1e-2)


def test_a_panel_that_faces_east_has_north_on_its_left_and_tilts_upwards():
    boresight, left, up = panel_axes(90, 30)
    assert boresight == pytest.approx([0.75**0.5, 0, 0.5])
    assert left == pytest.approx([0, 1, 0])
    assert up == pytest.approx([-0.5, 0, 0.75**0.5])


@given(st.floats(1, 100), st.floats(0, 300), st.floats(1, 20))
def test_layers_span_the_range_evenly_and_no_further_apart_than_a_cell(low_m, span_m, cell_m):
    heights_m = Area(min_up_m=low_m, max_up_m=low_m + span_m, cell_m=cell_m).heights_m
    assert heights_m[[0, -1]] == pytest.approx([low_m, low_m + span_m], abs=1e-6)
    assert np.all(np.diff(heights_m) <= cell_m + 1e-6)
    assert np.diff(heights_m, 2) == pytest.approx(0, abs=1e-9)
