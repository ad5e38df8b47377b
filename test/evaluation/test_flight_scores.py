"""The baselines and figures, on an open field, where the right answers are known."""

import json
from pathlib import Path

import numpy as np
import pytest
from field_site import field

from beamckm_ros import build_map
from beamckm_ros.evaluation.baselines import NO_STATION, SWEEP_OVERHEAD, Channel, Service
from beamckm_ros.evaluation.metrics import rate_bps_per_hz, score
from beamckm_ros.evaluation.recording import Recording
from beamckm_ros.evaluation.report import write_report
from beamckm_ros.radio.arrays import point_at
from beamckm_ros.sim.scenario import Route, Scenario

SITE = field(controller={"source": "line_of_sight"})
TIME_S = np.arange(121) / 10
TRUE_M = np.linspace((-62, 30, 30), (62, 30, 30), len(TIME_S))


@pytest.fixture(scope="module")
def channel():
    return Channel(SITE, build_map(SITE), TRUE_M)


def test_the_oracle_has_the_free_space_snr_of_the_nearer_station(channel):
    distance_m = np.min([np.linalg.norm(TRUE_M - s.position_m, axis=1) for s in SITE.stations], 0)
    path_db = 20 * np.log10(4 * np.pi * distance_m * 2.4e9 / 299_792_458)
    assert channel.oracle().snr_db == pytest.approx(30 + 10 * np.log10(16) - path_db + 87, abs=0.7)


def test_pointing_is_as_good_as_its_position(channel):
    best_db = channel.oracle().snr_db
    assert channel.pointing(TRUE_M).snr_db == pytest.approx(best_db, abs=0.5)
    assert np.all(channel.pointing(TRUE_M * (1, -1, 1)).snr_db < best_db - 10)


def test_the_sweeps_lose_no_more_than_the_gaps_in_their_codebooks(channel):
    best_db = channel.oracle().snr_db
    real, ideal = channel.sweep(0), channel.sweep(0, ideal=True)
    settled = abs(TRUE_M[:, 0]) > 40
    # Half way between beams, a DFT codebook loses 3.9 dB and a doubled one 0.9 dB.
    # The real sweep loses more in the slot after the UAV has entered a new cell.
    assert 2 < np.percentile((best_db - real.snr_db)[settled], 90) < 4
    assert (
        0 <= (best_db - ideal.snr_db)[settled].min() <= (best_db - ideal.snr_db)[settled].max() < 1
    )
    assert (real.overhead, ideal.overhead) == (SWEEP_OVERHEAD, 0)
    assert (ideal.station[0], ideal.station[-1]) == (0, 1)


def test_figures_of_a_flight_worked_by_hand():
    snr_db = np.full(20, 10 * np.log10(15))  # 4 bit/s/Hz
    oracle = Service(np.arange(20) % 2, snr_db.copy(), free_handovers=True)
    stations = np.array([0] * 3 + [1] * 2 + [0] * 12 + [1, NO_STATION, 1])
    snr_db[[0, 18]] = -6, -120
    service = Service(stations, snr_db)
    assert rate_bps_per_hz(service)[:6] == pytest.approx([0, 4, 4, 2, 4, 2])
    figures = score(service, oracle, np.arange(20) / 10)
    assert (figures.handovers, figures.ping_pongs, figures.outage_pct) == (3, 1, 10)
    assert figures.share_pct == 100 * (20 - 2 - 1.5) / 20


def test_the_report_counts_unserved_slots_and_keeps_names_as_text(tmp_path):
    site = SITE.model_copy(update={"name": "<script>alert(1)</script>"})
    build_map(SITE).save(tmp_path / "truth")
    route = Route(uav="u1", waypoints_m=[(0, 0, 30)])
    scenario = Scenario(truth=Path(tmp_path / "truth"), routes=[route], credit="<b>")
    beams = [("west", point_at(site.stations[0], at_m)) for at_m in TRUE_M[:-11]] + [None] * 11
    write_report(
        site, "prior", scenario, Recording("u1", TIME_S, TRUE_M, TRUE_M, beams, []), tmp_path
    )
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>" not in page
    figures = json.loads((tmp_path / "summary.json").read_text())["policies"]
    assert figures["controller"]["outage_pct"] == pytest.approx(100 / 11, abs=0.01)
    assert figures["pointing"]["outage_pct"] == 0
