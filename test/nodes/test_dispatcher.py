"""The dispatcher with the real `Controller`, on a clock and at a pace that the test sets."""

import math
import threading
from collections import Counter

import pytest
from field_site import NEAR_EAST_M, NEAR_WEST_M, field

from beamckm_ros import Controller, InputError, build_map
from beamckm_ros.control.protocol.messages import GONE, Beam, Command, Link, Measurement, Step
from beamckm_ros.flights.live.source import Fix
from beamckm_ros.nodes.dispatcher import Dispatcher

SITE = field(uavs=[{"id": "u1"}, {"id": "u2"}])
U1, U2 = SITE.uavs
PATIENCE_S = 120


class Rig:
    """The dispatcher's controller, clock, network and tally. Steps wait while `free` is clear."""

    def __init__(self):
        self.real = Controller(SITE, build_map(SITE))
        self.now_s, self.counts = 100.0, Counter()
        self.sent, self.reports, self.confirmed = [], [], []
        self.free, self.changed, self.broken = threading.Event(), threading.Condition(), None
        self.free.set()
        self.dispatcher = Dispatcher(SITE, self, lambda: self.now_s, self.sent.append, self)

    def __getattr__(self, name):
        return getattr(self.real, name)

    def step(self, report):
        self.reports.append(report)
        self.count("steps begun")
        assert self.free.wait(PATIENCE_S)
        if report.uav == self.broken:
            raise ArithmeticError
        return self.real.step(report)

    def confirm(self, handover):
        self.confirmed.append(self.real.confirm(handover))

    def count(self, name, news=""):
        with self.changed:
            self.counts[name] += 1
            self.changed.notify_all()

    fault = count

    def wait(self, name, count):
        with self.changed:
            assert self.changed.wait_for(lambda: self.counts[name] >= count, PATIENCE_S)

    def pose(self, position_m, uav=U1):
        self.now_s += 0.1
        self.dispatcher.pose(uav, Fix(self.now_s, position_m))

    def fly(self, position_m, uav=U1):
        decisions = self.counts["decisions"]
        self.pose(position_m, uav)
        self.wait("decisions", decisions + 1)

    def last(self, kind):
        return next((message for message in reversed(self.sent) if isinstance(message, kind)), None)

    def begin_handover(self):
        self.fly(NEAR_WEST_M)
        for _ in range(200):
            self.fly(NEAR_EAST_M)
            if prepare := self.last(Command):
                return prepare
        pytest.fail("no handover was proposed")


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    rig.free.set()
    rig.dispatcher.close()


def test_overload_serves_each_uav_s_newest_pose_and_counts_the_rest(rig):
    rig.free.clear()
    rig.pose(NEAR_WEST_M)
    rig.wait("steps begun", 1)
    for north_m in range(1, 6):
        rig.pose((-70.0, north_m, 30.0), U1)
        rig.pose((70.0, north_m, 30.0), U2)
    rig.free.set()
    rig.wait("decisions", 3)
    assert [(r.uav, r.position_m[1]) for r in rig.reports[1:]] == [("u1", 5), ("u2", 5)]
    assert rig.counts["overrun"] == 8


def test_the_beam_is_renewed_during_a_slow_step(rig):
    rig.fly(NEAR_WEST_M)
    rig.free.clear()
    for _ in range(30):
        rig.pose(NEAR_WEST_M)
        rig.dispatcher.tick()
        assert rig.last(Beam).expiry_s > rig.now_s + 0.5


def test_a_handover_completes_during_a_slow_step_whose_result_is_then_discarded(rig):
    prepare = rig.begin_handover()
    rig.free.clear()
    begun, decisions = rig.counts["steps begun"], rig.counts["decisions"]
    rig.pose(NEAR_EAST_M)
    rig.wait("steps begun", begun + 1)
    rig.dispatcher.status(prepare.answer())
    rig.dispatcher.status(rig.last(Command).answer())
    assert (rig.last(Command).step, rig.last(Command).station) == (Step.RELEASE, "west")
    rig.sent.clear()
    rig.now_s += 5
    rig.pose(NEAR_EAST_M)
    rig.free.set()
    rig.wait("decisions", decisions + 2)
    assert rig.confirmed == [True]
    assert {message.station for message in rig.sent} == {"east"}


def test_a_silent_target_leaves_the_uav_where_it_was(rig):
    rig.begin_handover()
    for _ in range(round(SITE.controller.handover_timeout_s / 0.1) - 1):
        rig.fly(NEAR_EAST_M)
    rig.now_s += 0.1
    rig.pose(NEAR_EAST_M)
    rig.dispatcher.tick()
    rig.wait("handovers timed out", 1)
    assert (rig.last(Link).station, rig.last(Link).target) == ("west", "")
    assert not rig.confirmed


def test_rss_is_credited_once_to_the_beam_that_it_names(rig):
    rig.fly(NEAR_WEST_M)
    first = rig.last(Beam)
    rig.fly(NEAR_WEST_M)
    rig.dispatcher.rss(U1, Measurement("u1", "west", first.sequence, 0, -40.0))
    rig.fly(NEAR_WEST_M)
    rig.fly(NEAR_WEST_M)
    expected = Controller(SITE, build_map(SITE)).step(rig.reports[0]).sequence
    assert [(r.rss_dbm, r.rss_sequence) for r in rig.reports[2:]] == [(-40, expected), (None, None)]


@pytest.mark.parametrize(
    ("uav", "station", "numbered", "rss_dbm"),
    [
        ("u2", "west", True, -40),
        ("u1", "east", True, -40),
        ("u1", "east", False, -40),
        ("u1", "west", True, math.nan),
    ],
)
def test_doubtful_rss_is_dropped(rig, uav, station, numbered, rss_dbm):
    rig.fly(NEAR_WEST_M)
    with pytest.raises(InputError):
        rig.dispatcher.rss(
            U1, Measurement(uav, station, rig.last(Beam).sequence * numbered, 0, rss_dbm)
        )


def test_a_clock_set_back_restarts_the_track_with_higher_numbers(rig):
    rig.fly(NEAR_WEST_M)
    rig.dispatcher.tick()
    before = rig.last(Beam)
    rig.now_s = 5.0
    rig.dispatcher.tick()
    assert rig.last(Link).state == GONE
    rig.fly(NEAR_EAST_M)
    assert (rig.last(Beam).station, rig.last(Beam).expiry_s) == ("east", pytest.approx(6.1))
    assert rig.last(Beam).sequence > before.sequence


def test_a_failing_decision_does_not_stop_the_others(rig):
    rig.broken = "u1"
    rig.pose(NEAR_WEST_M)
    rig.fly(NEAR_EAST_M, U2)
    assert rig.counts["decision failed"] == 1
    rig.broken = None
    rig.fly(NEAR_WEST_M)
    assert rig.last(Beam).uav == "u1"
