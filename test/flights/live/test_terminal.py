"""Crediting a receiver's readings, and handing over with a modem on a real socket."""

import queue
import socket
from contextlib import closing

import pytest
from field_site import field

from beamckm_ros import InputError
from beamckm_ros.control.protocol.messages import GONE, Command, Link, Step
from beamckm_ros.flights.live.modem import open_modem
from beamckm_ros.flights.live.receiver import Reading, receiver_inputs
from beamckm_ros.flights.live.terminal import Terminal
from beamckm_ros.site.nodes import ModemSettings, Receiver

PATIENCE_S = 120
SWITCH = Command("u1", "east", 12, 1e9, Step.SWITCH)


class Rig:
    def __init__(self, modem=None):
        self.now_s, self.answers, self.faults = 10.0, queue.Queue(), queue.Queue()
        self.terminal = Terminal(
            field(), "u1", modem, lambda: self.now_s, self.answers.put,
            lambda name, _: self.faults.put(name),
        )  # fmt: skip
        self.close = self.terminal.close

    def link(self, station, sequence, handover=0, state="tracking"):
        self.now_s += 0.1
        self.terminal.follow(Link("u1", station, sequence, state, -50, "", handover))

    def beam_at(self, time_s):
        measurement = self.terminal.credit(Reading(time_s, -60))
        return measurement and (measurement.station, measurement.sequence)


def test_a_late_reading_is_credited_to_the_beam_of_its_own_time():
    rig = Rig()
    rig.link("west", 9)
    rig.link("west", 10)
    rig.link("west", 12, handover=12)  # this number is the target's
    rig.link("west", 13, handover=12)
    rig.now_s += 0.1
    rig.terminal.obey(SWITCH)
    rig.link("east", 13)  # and this one the source's
    rig.link("east", 14)
    rig.link("east", 14, state=GONE)
    assert [rig.beam_at(10.05 + step / 10) for step in range(9)] == [
        None, ("west", 9), ("west", 10), None, ("west", 13),
        ("east", 12), ("east", 12), ("east", 14), None,
    ]  # fmt: skip
    for time_s in (5, 12, float("nan")):
        with pytest.raises(InputError, match="late or from the future"):
            rig.beam_at(time_s)


def test_a_line_gets_its_offset_and_its_time():
    receiver = Receiver(address="5600", offset_db=-100, delay_s=0.25, saturates_dbm=-20)
    read = receiver_inputs(receiver, lambda: 10.0)[0].read
    assert read(b"28.5\r") == (9.75, -71.5)
    assert read(b"30 9.5") == (9.5, -70)
    for line in (b"", b"nan", b"80", b"-inf", b"1 2 3", b"\xff", b"rssi=3"):
        with pytest.raises(InputError, match="RSS"):
            read(line)


class Radio:
    """The far end of the UDP modem."""

    def __init__(self, port):
        self._port, self._answered = port, set()

    def asked(self):
        while True:
            data, self._sender = self._port.recvfrom(300)
            verb, self._id, station = data.decode().split()
            if verb == "attach" and self._id not in self._answered:
                self._answered.add(self._id)
                return station

    def say(self, form):
        self._port.sendto(form.format(self._id).encode(), self._sender)


@pytest.fixture
def with_modem(request):
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        port.settimeout(PATIENCE_S)
        timeout_s = getattr(request, "param", 60)
        modem = open_modem(ModemSettings(address=str(port.getsockname()[1]), timeout_s=timeout_s))
        with closing(Rig(modem)) as rig:
            yield rig, Radio(port)


def begin_switch(rig, radio):
    rig.link("west", 10)
    assert radio.asked() == "west"
    radio.say("ok {}")
    rig.link("west", 12, handover=12)
    rig.terminal.obey(SWITCH)
    assert radio.asked() == "east"


def test_a_switch_is_accepted_only_once_the_modem_has_made_it(with_modem):
    rig, radio = with_modem
    begin_switch(rig, radio)
    radio.say("ok 1")
    radio.say("\xff")
    rig.terminal.obey(SWITCH)
    assert rig.answers.empty() and rig.beam_at(rig.now_s) is None
    radio.say("ok {}")
    radio.say("ok {}")
    assert rig.answers.get(timeout=PATIENCE_S) == SWITCH.answer()
    assert rig.beam_at(rig.now_s) == ("east", 12)


def test_a_refusal_is_passed_on_and_the_uav_stays(with_modem):
    rig, radio = with_modem
    begin_switch(rig, radio)
    radio.say("refused {} cell barred")
    refusal = SWITCH.answer("the modem refused: cell barred")
    assert rig.answers.get(timeout=PATIENCE_S) == refusal
    rig.terminal.obey(SWITCH)
    assert (rig.answers.get_nowait(), rig.terminal.station) == (refusal, "west")


@pytest.mark.parametrize("with_modem", [0.05], indirect=True)
def test_a_silent_modem_is_no_refusal_and_is_called_back(with_modem):
    rig, radio = with_modem
    rig.link("west", 12, handover=12)
    rig.terminal.obey(SWITCH)
    while radio.asked() != "east":
        pass
    assert rig.faults.get(timeout=PATIENCE_S) == "modem failed"
    rig.link("west", 13)
    while radio.asked() != "west":
        pass
    assert rig.answers.empty()


def test_an_unknown_modem_is_named():
    with pytest.raises(InputError, match=r"no modem 'lte'.*udp"):
        open_modem(ModemSettings(name="lte"))
