"""The controller's, the stations' and the UAV's sides together, over a network that misbehaves."""

from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from field_site import field, station
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from beamckm_ros.control.protocol.follower import Follower
from beamckm_ros.control.protocol.messages import Beam, Command, Link, Status, Step
from beamckm_ros.control.protocol.session import Outcome, Session
from beamckm_ros.stations.driver import Refusal
from beamckm_ros.stations.table import BeamTable

STATIONS = ("a", "b", "c")


def site_with(**driver):
    stations = [station(name, 50 * n, 0, 0) | {"driver": driver} for n, name in enumerate(STATIONS)]
    return field(stations=stations, controller={"handover_timeout_s": 0.5})


SITE = site_with(wide_for_s=0)  # wide beams would hide a gap in the protocol
LIFETIME_S, TIMEOUT_S, TICK_S = SITE.nodes.beam_lifetime_s, 0.5, 0.11
WEIGHTS = np.full(16, 0.25 + 0j)


class Radio:
    def __init__(self):
        self.on, self.full = False, False

    def steer(self, uav, weights, hold_s):
        if self.full and not self.on:
            raise Refusal("full")
        self.on = True

    def release(self, uav):
        self.on = False


class Network:
    """All the parties, with the messages between them in a list for the test to handle."""

    def __init__(self, site=SITE):
        self.now_s, self.in_flight, self.verdicts = 100.0, [], []
        self.radios = {name: Radio() for name in STATIONS}
        self.tables = {name: BeamTable(site, name, self.radios[name]) for name in STATIONS}
        self.session, self.uav = Session(SITE, base=1000), Follower(SITE, "u1")
        self.serving, self.sequence = "a", count(1)
        self.decide()
        self.flush()

    @property
    def on_air(self):
        return {name for name, radio in self.radios.items() if radio.on}

    def decide(self, target=None):
        if verdict := self.session.verdict:
            self.verdicts.append(verdict.outcome)
            self.session.verdict = None
            if verdict.outcome is Outcome.CONFIRMED:
                self.serving = verdict.handover.station
        decision = SimpleNamespace(
            uav="u1", station=self.serving, weights=WEIGHTS, sequence=next(self.sequence),
            state="tracking", predicted_rss_dbm=-60.0, handover=None,
        )  # fmt: skip
        if target not in (None, self.serving) and not self.session.handover:
            decision.handover = SimpleNamespace(
                station=target, weights=WEIGHTS, sequence=next(self.sequence)
            )
        self.in_flight += self.session.decide(decision, self.now_s)

    def deliver(self, message):
        match message:
            case Beam():
                with suppress(Refusal):
                    self.tables[message.station].steer(message, self.now_s)
            case Link():
                self.uav.follow(message, self.now_s)
            case Command(step=Step.SWITCH):
                self.in_flight.append(self.uav.obey(message, self.now_s))
            case Command():
                self.in_flight.append(self.tables[message.station].obey(message, self.now_s))
            case Status():
                self.in_flight += self.session.hear(message, self.now_s)

    def flush(self, lose=lambda message: False):
        delivered = []
        while self.in_flight:
            if not lose(message := self.in_flight.pop(0)):
                self.deliver(message)
                delivered.append(message)
        return delivered

    def wait(self, controller_alive=True):
        self.now_s += TICK_S
        for table in self.tables.values():
            table.expire(self.now_s)
        if controller_alive:
            self.in_flight += self.session.tick(self.now_s)

    def run(self, duration_s, lose=lambda message: False):
        for _ in range(round(duration_s / TICK_S)):
            self.flush(lose)
            self.wait()
            self.decide()
            assert self.uav.station in self.on_air
        self.flush(lose)


def is_a(kind, step):
    return lambda message: isinstance(message, kind) and message.step is step


def test_the_target_is_on_before_the_switch_and_the_source_until_after_it():
    network = Network()
    network.decide("b")
    seen = []
    while network.in_flight:
        network.deliver(network.in_flight.pop(0))
        seen.append((network.uav.station, "".join(sorted(network.on_air))))
    assert list(dict.fromkeys(seen)) == [("a", "a"), ("a", "ab"), ("b", "ab"), ("b", "b")]
    assert network.session.verdict.outcome is Outcome.CONFIRMED


@pytest.mark.parametrize("kind", [Command, Status])
@pytest.mark.parametrize("step", Step)
def test_each_lost_step_is_repeated(kind, step):
    network = Network()
    network.decide("b")
    network.flush(lose=is_a(kind, step))
    network.wait()
    assert any(map(is_a(Status, step), network.flush()))
    assert (network.uav.station, network.on_air) == ("b", {"b"})
    network.wait()
    assert not any(isinstance(message, Command) for message in network.flush())


def test_a_refusal_is_not_a_time_out():
    network = Network()
    network.radios["b"].full = True
    network.decide("b")
    network.flush()
    assert (network.session.verdict.outcome, network.session.verdict.detail) == ("refused", "full")
    network.decide("c")
    network.run(TIMEOUT_S + 2 * TICK_S, lose=is_a(Command, Step.PREPARE))
    assert network.verdicts == [Outcome.REFUSED, Outcome.TIMED_OUT]
    assert (network.uav.station, network.on_air) == ("a", {"a"})


@pytest.mark.parametrize("wide_for_s", [0, 30])
def test_a_uav_that_switched_unheard_is_called_back(wide_for_s):
    network = Network(site_with(wide_for_s=wide_for_s))
    network.decide("b")
    network.run(TIMEOUT_S / 2, lose=is_a(Status, Step.SWITCH))
    assert network.uav.station == "b"
    network.run(TIMEOUT_S + LIFETIME_S, lose=is_a(Status, Step.SWITCH))
    assert network.verdicts == [Outcome.TIMED_OUT]
    assert (network.uav.station, network.on_air) == ("a", {"a"})


def test_beams_are_renewed_while_no_decision_comes():
    network = Network()
    for _ in range(round(3 * LIFETIME_S / TICK_S)):
        network.wait()
        network.flush()
        assert network.on_air == {"a"}


def test_a_wild_sequence_number_strands_the_uav_only_for_a_while():
    network = Network()
    network.deliver(Link("u1", "c", 2**60, "tracking", -60.0))
    for _ in range(round((3 * LIFETIME_S + TIMEOUT_S) / TICK_S) + 4):
        network.wait()
        network.flush()
    assert network.uav.station == "a"


FATES = st.sampled_from(["deliver"] * 4 + ["lose", "delay", "repeat"])


class Misbehaviour(RuleBasedStateMachine):
    """Any message may be lost, late, repeated or overtaken. The one promise of the network is the
    protocol's premise: in each beam lifetime, one renewal and one link get through."""

    def __init__(self):
        super().__init__()
        self.network, self.late, self.renewed_s = Network(), [], 100.0

    @rule(target_station=st.sampled_from((None, *STATIONS)))
    def decide(self, target_station):
        self.network.decide(target_station)

    @rule(fates=st.lists(FATES, min_size=1, max_size=8))
    def carry(self, fates):
        for fate in fates:
            if self.network.in_flight:
                message = self.network.in_flight.pop(0)
                if fate in ("deliver", "repeat"):
                    self.network.deliver(message)
                if fate in ("delay", "repeat"):
                    self.late.append(message)
                self.uav_is_served()

    @rule(kind=st.sampled_from([Command, Status]), step=st.sampled_from(Step))
    def carry_all_but(self, kind, step):
        def hold(message):
            self.late.append(message)
            return is_a(kind, step)(message)

        self.network.flush(hold)

    @precondition(lambda self: self.late)
    @rule(age=st.integers(0, 20))
    def arrive_late(self, age):
        self.network.deliver(self.late.pop(-1 - age % len(self.late)))

    @rule(ticks=st.integers(1, 8))
    def wait(self, ticks):
        network = self.network
        for _ in range(ticks):
            before = len(network.in_flight)
            network.wait()
            self.uav_is_served()
            if network.now_s - self.renewed_s > LIFETIME_S / 3:
                for message in network.in_flight[before:]:
                    if isinstance(message, Beam | Link):
                        network.deliver(message)
                        self.renewed_s = network.now_s
            if network.now_s - self.renewed_s > LIFETIME_S * 0.75:
                network.decide()
                for message in network.in_flight[-2:]:
                    network.deliver(message)
                self.renewed_s = network.now_s

    @rule(name=st.sampled_from(STATIONS), full=st.booleans())
    def fill(self, name, full):
        self.network.radios[name].full = full

    @invariant()
    def uav_is_served(self):
        assert self.network.uav.station in self.network.on_air

    def teardown(self):
        network = self.network
        network.run(2 * (TIMEOUT_S + LIFETIME_S))
        assert network.on_air == {network.uav.station} == {network.serving}
        for _ in range(round((TIMEOUT_S + LIFETIME_S) / TICK_S) + 1):
            for message in self.late:
                network.deliver(message)
            network.in_flight.clear()
            network.wait(controller_alive=False)
        assert not network.on_air


TestMisbehaviour = Misbehaviour.TestCase
TestMisbehaviour.settings = settings(
    max_examples=150, stateful_step_count=40, phases=[Phase.generate]
)
