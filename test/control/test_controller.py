import math

import numpy as np
import pytest
from block_site import BLOCKS, HIDDEN_M, SLAB, TOWER, blocks, station
from hypothesis import given, settings
from hypothesis import strategies as st

from beamckm_ros import Controller, InputError, Report, build_map
from beamckm_ros.control.decisions import State
from beamckm_ros.control.motion import Motion
from beamckm_ros.radio.arrays import point_at

POLICIES = ["predictive", "paper"]
NEAR_A_M, NEAR_B_M = (-50.0, 6.0, 30.0), (62.0, -6.0, 30.0)
ONLY_A = [station("a", -70, 0, 90)]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return build_map(blocks(tmp_path_factory.mktemp("town")), "prior")


def controller_for(channel_map, **settings):
    return Controller(channel_map.site.with_controller(**settings), channel_map)


def rss_dbm(truth, link, position_m):
    return max(30 + float(truth.gain_db(link.station, link.weights, position_m)), -93.0)


def fly(controller, truth, track_m, reads=lambda slot, rss: rss, uav="u1"):
    """Each slot's link, and its true RSS. Handovers succeed at once."""
    links, got_dbm = [], []
    for slot, at_m in enumerate(track_m):
        heard = reads(slot, rss_dbm(truth, links[-1], at_m)) if links else None
        decision = controller.step(Report(uav, slot / 10, tuple(at_m), rss_dbm=heard))
        if decision.handover:
            assert controller.confirm(decision.handover)
        links.append(decision.handover or decision)
        got_dbm.append(rss_dbm(truth, links[-1], at_m))
    return links, np.array(got_dbm)


def stations(links):
    names = [link.station for link in links]
    return [name for slot, name in enumerate(names) if names[slot - 1 : slot] != [name]]


def proposed(controller, start_s=0.0):
    """Serve a UAV beside "a", then move it beside "b"."""
    assert controller.step(Report("u1", start_s, NEAR_A_M)).station == "a"
    return controller.step(Report("u1", start_s + 0.1, NEAR_B_M)).handover


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("reads", [lambda _, rss: rss, lambda *_: None], ids=["rss", "no rss"])
def test_a_flight_past_the_tower_is_handed_over_once(town, policy, reads):
    track_m = np.linspace((-60, 22, 30), (70, 18, 30), 130)
    links, got_dbm = fly(controller_for(town, policy=policy), town, track_m, reads)
    assert stations(links) == ["a", "b"]
    assert np.median(got_dbm) > -40
    assert all(np.linalg.norm(link.weights) == pytest.approx(1) for link in links)


@pytest.mark.parametrize("sca", ["field", "unrolled"])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_hidden_uav_is_reached_by_the_reflection(tmp_path, sca, policy):
    site = blocks(tmp_path, stations=ONLY_A, controller={"sca": sca, "policy": policy})
    truth = build_map(site, "prior")
    decision = Controller(site, build_map(site)).step(Report("u1", 0.0, HIDDEN_M))
    pointed_db = truth.gain_db("a", point_at(site.stations[0], HIDDEN_M), HIDDEN_M)
    assert rss_dbm(truth, decision, HIDDEN_M) > 30 + pointed_db + 15
    assert decision.predicted_rss_dbm == pytest.approx(rss_dbm(truth, decision, HIDDEN_M), abs=3)


def test_rss_finds_the_next_best_path_when_the_map_lacks_a_building(tmp_path):
    known = build_map(blocks(tmp_path / "known", blocks=[SLAB], stations=ONLY_A), "prior")
    truth = build_map(blocks(tmp_path / "true", blocks=[SLAB, TOWER], stations=ONLY_A), "prior")
    before, hover_m = known.fields["a"].packed.copy(), [HIDDEN_M] * 20
    _, deaf_dbm = fly(controller_for(known), truth, hover_m, lambda *_: None)
    _, got_dbm = fly(controller_for(known), truth, hover_m)
    assert got_dbm[5:].min() > deaf_dbm.max() + 10
    assert np.array_equal(known.fields["a"].packed, before)


def test_looking_ahead_hands_over_before_the_shadow(town):
    track_m = np.linspace(
        (20, -34, 30), (20, 0, 30), 18
    )  # 20 m/s, into the tower's shadow from "a"
    weak_b = blocks_with_power(town, b_dbm=15)
    links, got_dbm = fly(Controller(weak_b, town), town, track_m, lambda *_: None)
    assert stations(links) == ["a", "b"]
    assert got_dbm.min() > -45


def blocks_with_power(channel_map, b_dbm):
    a, b = channel_map.site.stations
    return channel_map.site.model_copy(
        update={"stations": (a, b.model_copy(update={"power_dbm": b_dbm}))}
    )


@pytest.mark.parametrize("offset_db", [-6, 6])
def test_a_constant_offset_of_the_receiver_is_learnt(town, offset_db):
    site = town.site.model_copy(update={"noise_dbm": -60.0})  # clear of saturation
    track_m = np.linspace((-60, 30, 30), (-20, 40, 30), 100)
    links, got_dbm = fly(Controller(site, town), town, track_m, lambda _, rss: rss + offset_db)
    assert links[5].predicted_rss_dbm != pytest.approx(got_dbm[5], abs=1)
    assert links[-1].predicted_rss_dbm == pytest.approx(got_dbm[-1], abs=1)


@pytest.mark.parametrize(
    "reads",
    [
        lambda slot, rss: -93.0 if slot == 10 else rss,
        lambda slot, rss: [math.nan, math.inf, 0.0, -200.0][slot % 4],
        lambda slot, rss: min(rss, -50.0),
    ],
    ids=["one wild reading", "nonsense", "saturated"],
)
def test_a_wrong_rss_does_not_cause_a_handover(town, reads):
    links, _ = fly(controller_for(town), town, [(-20.0, -30.0, 30.0)] * 30, reads)
    assert stations(links) == ["a"]


def test_a_late_rss_is_credited_to_the_beam_that_it_measured(town):
    predicted_dbm = []
    for late in (True, False):
        controller = controller_for(town)
        controller.confirm(proposed(controller))
        news = {"rss_dbm": -90.0, "rss_sequence": 1} if late else {}
        predicted_dbm.append(controller.step(Report("u1", 0.2, NEAR_B_M, **news)).predicted_rss_dbm)
    assert predicted_dbm[0] == pytest.approx(predicted_dbm[1], abs=0.2)


@pytest.mark.parametrize("policy", POLICIES)
def test_the_source_serves_until_a_handover_is_confirmed(town, policy):
    controller = controller_for(town, policy=policy)
    handover = proposed(controller)
    assert (handover.source, handover.station) == ("a", "b")
    assert rss_dbm(town, handover, NEAR_B_M) > -35
    waiting = controller.step(Report("u1", 0.2, NEAR_B_M))
    assert (waiting.station, waiting.handover) == ("a", None)
    assert controller.confirm(handover)
    assert not controller.confirm(handover)
    assert not controller.reject(handover)
    assert controller.step(Report("u1", 0.3, NEAR_B_M)).station == "b"


@pytest.mark.parametrize(("refuses", "expected_s"), [(True, [1, 2, 4]), (False, [2, 3, 5])])
def test_a_failing_target_is_tried_less_and_less_often(town, refuses, expected_s):
    controller, tried_s = controller_for(town), [0.1]
    first = handover = proposed(controller)
    for slot in range(2, 120):
        if handover and refuses:
            assert controller.reject(handover)
        decision = controller.step(Report("u1", slot / 10, NEAR_B_M))
        assert decision.station == "a"
        if handover := decision.handover:
            tried_s.append(slot / 10)
    assert np.diff(tried_s)[:3] == pytest.approx(expected_s, abs=0.25)
    assert not controller.confirm(first)


def test_no_handover_follows_another_within_the_least_dwell(town):
    controller = controller_for(town, least_dwell_s=2)
    controller.confirm(proposed(controller))
    times_s = np.arange(2, 30) / 10
    first_s = next(t for t in times_s if controller.step(Report("u1", t, NEAR_A_M)).handover)
    assert first_s == pytest.approx(2.1)


def test_outside_the_map_the_beam_points_and_a_stale_pose_widens_it(town):
    controller, high_m = controller_for(town), (-40.0, 30.0, 200.0)
    decision = controller.step(Report("u1", 0.0, high_m))
    assert decision.state is State.OUTSIDE
    assert abs(np.vdot(decision.weights, point_at(town.site.stations[0], high_m))) == pytest.approx(
        1
    )

    controller.forget("u1")
    fresh, astray_m = controller.step(Report("u2", 0.0, NEAR_A_M)), (-50.0, 14.0, 30.0)
    stale = controller.coast("u2", 3.0)
    assert (fresh.state, stale.state) == (State.TRACKING, State.STALE)
    assert rss_dbm(town, stale, astray_m) > rss_dbm(town, fresh, astray_m) + 3


def test_a_crowd_is_shared_between_stations_and_the_absent_free_their_share(town):
    controller, at_m, serving = controller_for(town), (-10.0, -30.0, 30.0), {}
    for slot in range(10):
        for uav in "pqrstu":
            decision = controller.step(Report(uav, slot / 10, at_m))
            assert slot == 0 or not decision.handover
            serving[uav] = decision.station
    assert sorted(serving.values()) == list("aaabbb")
    for uav, name in serving.items():
        if name == "b":
            controller.forget(uav)
    assert controller.step(Report("new", 1.0, at_m)).station == "b"
    assert controller.step(Report("later", 60.0, at_m)).station == "a"


def test_among_many_stations_a_farther_one_in_sight_beats_nearer_hidden_ones(tmp_path):
    hidden = [station(f"h{n}", -16, 2 * n - 4, 90) for n in range(5)]
    site = blocks(tmp_path, blocks=BLOCKS[:1], stations=[*hidden, station("far", 90, 60, 220)])
    decision = controller_for(build_map(site, "prior")).step(Report("u1", 0.0, (20.0, 0.0, 30.0)))
    assert decision.station == "far"


def test_a_station_lets_go_where_its_map_ends(tmp_path):
    stations_ = [station("a", -70, 0, 90, range_m=40), station("b", 80, -20, 280, power_dbm=0)]
    town = build_map(blocks(tmp_path, buildings=None, stations=stations_), "prior")
    track_m = np.linspace((-60, 0, 30), (0, 0, 30), 60)
    assert stations(fly(controller_for(town), town, track_m, lambda *_: None)[0]) == ["a", "b"]


def test_a_jump_or_a_restarted_clock_makes_no_false_velocity():
    motion = Motion(Report("u1", 0.0, (0, 0, 30)))
    for slot in range(1, 20):
        motion.update(Report("u1", slot / 10, (slot, 0, 30)))
    assert motion.velocity_mps == pytest.approx([10, 0, 0], abs=0.3)
    for report in (Report("u1", 2.0, (20, 0, 54)), Report("u1", -50.0, (90, 0, 30))):
        motion.update(report)
        assert np.abs(motion.velocity_mps).max() < 11
        assert motion.position_m == pytest.approx(report.position_m)


@pytest.mark.parametrize(
    "fault",
    [
        {"position_m": (math.nan, 0, 30)},
        {"position_m": (0, 0)},
        {"time_s": math.inf},
        {"sigma_m": -1},
        {"velocity_mps": (0, math.inf, 0)},
    ],
)
def test_a_bad_report_is_refused_and_changes_nothing(town, fault):
    controller, good = controller_for(town), {"uav": "u1", "time_s": 0.0, "position_m": NEAR_A_M}
    with pytest.raises(InputError, match="finite"):
        controller.step(Report(**good | fault))
    assert controller.step(Report(**good)).sequence == 1


def test_a_map_of_another_site_is_refused(town, tmp_path):
    with pytest.raises(InputError, match="another position of station 'a'"):
        Controller(blocks(tmp_path, stations=[station("a", -60, 0, 90)]), town)


reports = st.builds(
    Report,
    uav=st.sampled_from(["u1", "u2"]),
    time_s=st.floats(-3, 3) | st.just(1.8e9),
    position_m=st.tuples(st.floats(-120, 120), st.floats(-120, 120), st.floats(20, 40))
    | st.just((-70, 0, 10)),
    sigma_m=st.floats(0, 500),
    rss_dbm=st.none() | st.floats() | st.floats(-100, -20),
    velocity_mps=st.none() | st.tuples(*[st.floats(-50, 50)] * 3),
    rss_sequence=st.none() | st.integers(-1, 20),
)


@settings(max_examples=60)
@given(st.sampled_from(POLICIES), st.lists(st.tuples(reports, st.booleans()), max_size=25))
def test_whatever_is_reported_the_beam_is_finite_and_at_full_power(town, policy, script):
    controller, sequences = controller_for(town, policy=policy), {}
    for report, accept in script:
        decision = controller.step(report)
        for link in filter(None, (decision, decision.handover)):
            assert np.linalg.norm(link.weights) == pytest.approx(1)
            assert link.sequence > sequences.get(report.uav, 0)
            sequences[report.uav] = link.sequence
        assert math.isfinite(decision.predicted_rss_dbm)
        if decision.handover:
            assert (controller.confirm if accept else controller.reject)(decision.handover)
