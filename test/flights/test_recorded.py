"""Public logs and plans, against the figures in their SOURCES.md."""

from pathlib import Path

import numpy as np
import pytest
from field_site import field

from beamckm_ros import InputError, read_flight

FLIGHTS = Path(__file__).parents[3] / "shared/data/flights"
pytestmark = pytest.mark.skipif(not FLIGHTS.exists(), reason="the recorded flights are not here")


@pytest.mark.parametrize(
    ("name", "valid", "duration_s", "extent_m", "rise_m", "restarts"),
    [
        ("px4_sitl_bag", 5817, 60.80, (3.41, 1.57), 26.98, []),
        ("px4_ekf_failure.ulg", 797, 79.50, (105.76, 30.92), 18.13, [720]),
        ("px4_events.ulg", 215, 21.40, (0.06, 0.07), 2.13, []),
        ("px4_sample.ulg", 416, 41.41, (0.60, 0.71), 0.62, []),
        ("ardupilot_sample.bin", 1028, 41.44, (159.0, 66.3), 3.34, [837, 906]),
        ("ardupilot_flight.tlog", 2684, 985.50, (47.5, 42.3), 12.01, [491]),
    ],
)
def test_a_log_gives_its_known_figures(name, valid, duration_s, extent_m, rise_m, restarts):
    flight = read_flight(FLIGHTS / name)
    assert len(flight.time_s) == valid
    assert flight.time_s[-1] == pytest.approx(duration_s, abs=0.01)
    assert np.ptp(flight.position_m[:, :2], axis=0) == pytest.approx(extent_m, abs=0.06)
    assert flight.position_m[:, 2].max() == pytest.approx(rise_m, abs=0.01)
    assert np.flatnonzero(flight.restarts).tolist() == restarts
    assert np.linalg.norm(flight.velocity_mps, axis=1).max() < 60  # a jump would give hundreds


@pytest.mark.parametrize(
    ("name", "extent_m", "heights_m"),
    [
        ("survey.plan", (55.2, 25.0), {50}),
        ("waypoints.plan", (51.1, 108.4), {0, 50}),
        ("structure_scan.plan", (174.7, 195.2), {50, 62.5, 87.5}),  # 50 m round its polygon
    ],
)
def test_a_plan_is_flown_at_its_speed_and_heights(name, extent_m, heights_m):
    flight = read_flight(FLIGHTS / name, move_to=(0, 0))
    assert flight.planned
    assert np.ptp(flight.position_m[:, :2], axis=0) == pytest.approx(extent_m, abs=0.06)
    assert set(flight.position_m[:, 2].round(1)) == heights_m
    legs_m = np.linalg.norm(np.diff(flight.position_m[:, :2], axis=0), axis=1)
    assert (legs_m / np.diff(flight.time_s)).max() == pytest.approx(5)


@pytest.mark.parametrize(
    "name", ["px4_ekf_failure.ulg", "ardupilot_sample.bin", "ardupilot_flight.tlog"]
)
def test_a_log_that_is_cut_off_gives_its_start(tmp_path, name):
    content = (FLIGHTS / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    part, whole = read_flight(tmp_path / name), read_flight(FLIGHTS / name)
    assert 0 < len(part.time_s) < len(whole.time_s)
    assert part.position_m == pytest.approx(whole.position_m[: len(part.time_s)], abs=0.02)


def test_a_flight_lands_in_a_site_where_it_was_flown_or_says_how_far_it_is():
    here = field(origin={"lat": 47.3979709 - 0.0009, "lon": 8.5461637, "alt_amsl_m": 0})
    start_m = read_flight(FLIGHTS / "px4_sitl_bag", here).position_m[0]
    assert start_m == pytest.approx((0, 100, 0.2), abs=0.3)
    with pytest.raises(InputError, match=r"6,03\d\.\d km outside"):
        read_flight(FLIGHTS / "px4_sitl_bag", field(origin={"lat": 42.357, "lon": -71.057}))
    with pytest.raises(InputError, match="no latitude and longitude"):
        read_flight(FLIGHTS / "px4_sample.ulg", here)
