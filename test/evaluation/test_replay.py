"""`beamckm replay` in the demo's city, which has a ray-traced channel, and in a few blocks."""

import csv
import json

import numpy as np
import pytest
from bag_files import poses, write_bag
from block_site import blocks_file, station
from typer.testing import CliRunner

from beamckm_ros import ChannelMap, InputError, load_site
from beamckm_ros.cli.app import app
from beamckm_ros.nodes.demo import MUNICH
from beamckm_ros.radio.arrays import point_at
from beamckm_ros.sim.scenario import load_scenario

SITE = load_site(MUNICH / "site.yaml")
(ROUTE,) = load_scenario(MUNICH / "scenario.yaml", SITE).routes
LOOP_M = np.array([ROUTE.position_m(slot / 10) for slot in range(700)])


def replay(site, *words, out):
    words = ["replay", site, *words, "--source", "prior", "--out", out]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return json.loads((out / "summary.json").read_text()), (out / "report.html").read_text()


def table(path, track_m, **columns):
    columns = {"time_s": np.arange(len(track_m)) / 10} | columns
    columns |= dict(zip(("east_m", "north_m", "up_m"), np.transpose(track_m), strict=True))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_on_a_traced_channel_it_ranks_the_policies(tmp_path):
    summary, page = replay("demo", write_bag(tmp_path / "bag", poses(LOOP_M)), out=tmp_path)
    share = {name: figures["share_pct"] for name, figures in summary["policies"].items()}
    assert share["pointing"] < share["sweep"] < share["controller"] < share["oracle"] == 100
    assert "paper" in share and not summary["forecast"] and "not a score" not in page
    slots = rows_of(tmp_path / "slots.csv")
    rates = [float(slot["rate_bps_per_hz"]) for slot in slots]
    assert len(slots) == 700
    assert np.mean(rates) == pytest.approx(summary["link"]["rate_bps_per_hz"], abs=0.01)
    with pytest.raises(InputError, match="exists already"):
        replay("demo", tmp_path / "bag", out=tmp_path)


def test_a_forecast_says_so_ranks_nothing_and_finds_the_shadow(tmp_path):
    site = blocks_file(
        tmp_path, blocks=[(-12, -14, 12, 14, 60)], stations=[station("a", -70, 0, 90)]
    )
    flight = table(tmp_path / "a.csv", np.linspace((30, -80, 30), (30, 120, 30), 201))
    summary, page = replay(site, flight, out=tmp_path)
    assert summary["forecast"] and not summary["policies"] and "not a score" in page
    assert "sweep_snr_db" not in rows_of(tmp_path / "slots.csv")[0]
    shadow, outside = summary["stretches"]
    # The tower's near corners hide 24 m to each side.
    assert 5.4 < shadow["start_s"] < 8 < shadow["start_s"] + shadow["duration_s"] < 10.6
    assert (outside["kind"], outside["start_s"]) == ("outside the map", pytest.approx(18, abs=0.2))


def test_a_map_is_not_scored_against_its_own_kind(tmp_path):
    site, flight = blocks_file(tmp_path), table(tmp_path / "a.csv", [(30, 30, 30)] * 9)
    own = tmp_path / "truth.safetensors"
    words = ["map", site, "--source", "prior", "--save", own, "--out", tmp_path / "map.png"]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert replay(site, flight, out=tmp_path / "found")[0]["forecast"]
    with pytest.raises(InputError, match="not by ray tracing"):
        replay(site, flight, "--truth", own, out=tmp_path / "asked")


def test_flights_and_settings_give_one_table_in_which_names_stay_text(tmp_path):
    site, names = blocks_file(tmp_path), ("=1+1.csv", "<img src=x>.csv")
    flights = [table(tmp_path / name, [(-40, 20, 30)] * 20) for name in names]
    _, page = replay(site, *flights, "--vary", "stations.power_dbm=10,30", out=tmp_path)
    rows = rows_of(tmp_path / "comparison.csv")
    assert [row["flight"] for row in rows] == ["'=1+1.csv"] * 2 + [names[1]] * 2
    weak_db, strong_db = (float(row["median_snr_db"]) for row in rows[:2])
    assert strong_db - weak_db == pytest.approx(20, abs=1)
    assert "<img" not in page + (tmp_path / rows[2]["folder"] / "report.html").read_text()


def test_a_flight_that_misses_the_site_is_told_by_how_much_and_can_be_moved(tmp_path):
    site, flight = blocks_file(tmp_path), table(tmp_path / "a.csv", [(2096, 0, 30)] * 20)
    with pytest.raises(InputError, match=r"2\.0 km outside the site.*--move-to"):
        replay(site, flight, out=tmp_path)
    with pytest.raises(InputError, match="flies 80 to 80 m above the ground"):
        replay(site, flight, "--move-to", "-40,20,50", out=tmp_path)
    replay(site, flight, "--move-to", "-40,20", out=tmp_path)
    assert float(rows_of(tmp_path / "slots.csv")[0]["east_m"]) == -40


@pytest.mark.parametrize("turn_deg", [10, -10])
def test_recorded_rss_gives_each_station_s_power_offset_and_heading_error(tmp_path, turn_deg):
    """The RSS is the ray-traced mesh's, and the site file's headings are wrong by the turn."""
    truth, rng = ChannelMap.load(MUNICH / "truth.safetensors", SITE), np.random.default_rng(0)
    names, rights_deg, levels_dbm = [], [], []
    for at_m in LOOP_M:
        real = min(SITE.stations, key=lambda s: np.linalg.norm(s.position_m - at_m))
        offset_m = at_m - real.position_m
        bearing_rad = np.arctan2(*offset_m[:2]) - np.radians(real.heading_deg - turn_deg)
        level = np.hypot(*offset_m[:2]) / np.linalg.norm(offset_m)
        rights_deg.append(np.degrees(np.arcsin(level * np.sin(bearing_rad))))
        stated = real.model_copy(update={"heading_deg": real.heading_deg - turn_deg})
        gain_db = truth.gain_db(real.id, point_at(stated, at_m), at_m)
        names.append(real.id)
        levels_dbm.append(max(30 + gain_db + 4, -93) + rng.normal(0, 1.2))
    reported_m = LOOP_M + rng.normal(0, 1, LOOP_M.shape)
    flight = table(
        tmp_path / "a.csv", reported_m, station=names, rss_dbm=levels_dbm, beam_right_deg=rights_deg
    )
    keys = SITE.model_dump(mode="json", exclude_unset=True)
    for entry in keys["stations"]:
        entry["heading_deg"] -= turn_deg
    (tmp_path / "site.yaml").write_text(json.dumps(keys))
    summary, page = replay(tmp_path / "site.yaml", flight, out=tmp_path)
    fits = summary["calibration"]
    assert "Recorded RSS against the map" in page
    assert fits["southwest"]["heading_error_deg"] == pytest.approx(turn_deg, abs=1)
    assert fits["southwest"]["power_offset_db"] == pytest.approx(4, abs=2)
    # The others are seldom in sight. They may give no heading, but not a wrong one.
    for fit in fits.values():
        found_deg = fit["heading_error_deg"]
        assert found_deg is None or abs(found_deg - turn_deg) <= 1
