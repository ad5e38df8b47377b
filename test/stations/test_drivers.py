"""The network driver against a real socket, and drivers of other packages."""

import json
import re
import socket
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from field_site import field, station

from beamckm_ros import InputError
from beamckm_ros.radio.arrays import steer
from beamckm_ros.stations import udp
from beamckm_ros.stations.driver import Refusal, find_driver

WEIGHTS = np.full(16, 0.25j)


def make_driver(driver, **keys):
    (west,) = field(stations=[station("west", 0, 0, 0) | {"driver": driver} | keys]).stations
    return find_driver(west)(west)


def obey(request):
    return [{"id": request["id"], "ok": True}]


class Radio(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.socket, self.heard, self.answers = socket.socket(type=socket.SOCK_DGRAM), [], obey
        self.socket.bind(("127.0.0.1", 0))
        self.start()

    def driver(self, timeout_s=5, **keys):
        address = "{}:{}".format(*self.socket.getsockname())
        return make_driver({"name": "udp", "address": address, "timeout_s": timeout_s}, **keys)

    def run(self):
        with suppress(OSError):
            while True:
                data, sender = self.socket.recvfrom(65536)
                self.heard.append(json.loads(data))
                for answer in self.answers(self.heard[-1]):
                    encoded = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                    self.socket.sendto(encoded, sender)


@pytest.fixture
def radio():
    radio = Radio()
    with radio.socket:
        yield radio


def test_the_datagrams_are_as_documented(radio):
    driver = radio.driver()
    driver.steer("u1", WEIGHTS, 1.5)
    driver.release("u1")
    first = radio.heard[0]["id"]
    head = {"version": 1, "station": "west", "uav": "u1"}
    assert radio.heard == [
        head | {"id": first, "op": "steer", "hold_ms": 1500, "re": [0] * 16, "im": [0.25] * 16},
        head | {"id": first + 1, "op": "release"},
    ]
    radio.driver().release("u1")
    assert radio.heard[-1]["id"] > first + 1


def test_limited_hardware_gets_its_phase_steps_or_its_index(radio):
    left_4 = 1j * steer(field().stations[0].array, (4, 0))
    radio.driver(hardware={"phase_bits": 2}).steer("u1", left_4, 1)
    radio.driver(hardware={"dft_codebook": 2}).steer("u1", left_4, 1)
    assert radio.heard[0]["phase_steps"] == [0, 3, 2, 1] * 4
    assert radio.heard[1]["index"] == 2 * (8 + 4)


def test_late_and_garbled_answers_are_passed_over_and_a_refusal_keeps_its_reason(radio):
    radio.answers = lambda request: [
        b"\xff", b"[" * 2000, [1], {"id": request["id"] - 1, "ok": True},
        {"id": request["id"], "ok": False, "reason": "too hot"},
    ]  # fmt: skip
    with pytest.raises(Refusal, match="the radio refused\n'too hot'"):
        radio.driver().steer("u1", WEIGHTS, 1)


def test_a_lost_request_is_sent_again(radio):
    radio.answers = lambda request: obey(request) if len(radio.heard) > 1 else []
    radio.driver(timeout_s=1).steer("u1", WEIGHTS, 1)
    assert radio.heard[0] == radio.heard[1]


def test_a_silent_radio_is_not_waited_for_again_at_once(radio, monkeypatch):
    monkeypatch.setattr(udp, "REST_S", 1000)
    radio.answers = lambda _: []
    driver = radio.driver(timeout_s=0.05)
    for uav in ("u1", "u2"):
        with pytest.raises(Refusal, match="does not answer"):
            driver.steer(uav, WEIGHTS, 1)
    assert "u2" not in {request["uav"] for request in radio.heard}


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        ("udp", "needs a host and a port"),
        ({"name": "udp", "address": "127.0.0.1:99999"}, "out of range"),
        ("upd", "no driver 'upd'. Choose from simulated, udp"),
    ],
)
def test_a_bad_driver_setting_is_named(driver, cause):
    with pytest.raises(InputError, match=cause):
        make_driver(driver)


def test_the_documented_plug_in_is_found_through_its_entry_point(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "stations.md").read_text()
    (tmp_path / "my_radio.py").write_text(re.search("```python\n(.*?)```", page, re.DOTALL)[1])
    group, line = re.search(r'entry-points\."(.*)"\]\n(.*)', page).groups()
    metadata = tmp_path / "my_radio-1.dist-info"
    metadata.mkdir()
    (metadata / "entry_points.txt").write_text(f"[{group}]\n" + line.replace('"', ""))
    monkeypatch.syspath_prepend(tmp_path)
    port = tmp_path / "port"
    driver = make_driver({"name": "mine", "address": str(port)})
    driver.steer("u1", WEIGHTS, 1)
    driver.release("u1")
    driver.close()
    assert port.read_text() == "BEAM u1 1.0" + " 90" * 16 + "\nOFF u1\n"
