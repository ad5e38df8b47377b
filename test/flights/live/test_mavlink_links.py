"""The MAVLink feed, against an autopilot on a real socket or terminal."""

import os
import socket
import time
from contextlib import closing

import pytest
from field_site import free_port
from pymavlink.dialects.v20 import common as mavlink

from beamckm_ros import InputError
from beamckm_ros.flights.live.mavlink import MavlinkFeed
from beamckm_ros.flights.live.sockets import is_readable
from beamckm_ros.site.nodes import Uav

PATIENCE_S = 120


def packed(kind, *fields, system=1):
    link = mavlink.MAVLink(None, system, 1)
    return getattr(link, f"{kind}_encode")(*fields).pack(link)


def position(lat=1, system=1):
    return packed("global_position_int", 0, lat, 0, 0, 0, 0, 0, 0, 0, system=system)


def opened(address, **keys):
    return closing(MavlinkFeed(Uav(id="u1", source="mavlink", address=address, **keys)))


def until(feed, condition, meanwhile=lambda: None):
    deadline_s, latitudes = time.monotonic() + PATIENCE_S, []
    while not condition(latitudes):
        assert time.monotonic() < deadline_s
        meanwhile()
        latitudes += [m.lat for m in feed.receive() if m.get_type() == "GLOBAL_POSITION_INT"]
    return latitudes


def test_udp_picks_its_system_and_asks_a_quiet_autopilot_for_positions():
    port = free_port()
    with (
        opened(f"udpin:{port}", system_id=2) as feed,
        socket.socket(type=socket.SOCK_DGRAM) as pilot,
    ):
        pilot.connect(("127.0.0.1", port))
        pilot.send(position(system=1))
        assert not until(feed, lambda _: "system 1 is heard" in feed.why_silent())
        heartbeat = packed("heartbeat", 2, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, 0, 0, 0, system=2)
        until(feed, lambda _: is_readable(pilot, 0.1), lambda: pilot.send(heartbeat))
        (request,) = mavlink.MAVLink(None).parse_buffer(pilot.recv(300))
        assert (request.target_system, request.command, request.param1) == (2, 511, 33)
        pilot.send(position(7, system=1) + position(8, system=2))
        assert until(feed, bool) == [8]
        with pytest.raises(InputError, match="stop the program that has it"):
            opened(f"udpin:{port}")


def test_udpout_introduces_itself_but_not_as_a_ground_station():
    with socket.socket(type=socket.SOCK_DGRAM) as pilot:
        pilot.bind(("127.0.0.1", 0))
        with opened(f"udpout:127.0.0.1:{pilot.getsockname()[1]}") as feed:
            until(feed, lambda _: is_readable(pilot, 0))
            data, sender = pilot.recvfrom(300)
            (hello,) = mavlink.MAVLink(None).parse_buffer(data)
            assert hello.type != mavlink.MAV_TYPE_GCS and hello.get_srcSystem() != 255
            pilot.sendto(position(5), sender)
            assert until(feed, bool) == [5]


def test_tcp_waits_for_its_server_and_comes_back_after_a_hang_up():
    port = free_port(socket.SOCK_STREAM)
    with opened(f"tcp:127.0.0.1:{port}") as feed:
        until(feed, lambda _: "refused" in feed.why_silent())
        with socket.create_server(("127.0.0.1", port)) as server:
            for lat in (5, 6):
                until(feed, lambda _: is_readable(server, 0))
                with server.accept()[0] as pilot:
                    pilot.sendall(position(lat))
                    assert until(feed, bool) == [lat]


def test_a_serial_line_survives_noise_and_split_messages():
    pilot, line = os.openpty()
    with opened(f"serial:{os.ttyname(line)}:115200") as feed:
        feed.receive()
        until(feed, lambda _: "baud" in feed.why_silent(), lambda: os.write(pilot, b"\x01\x02\x03"))
        os.write(pilot, position(5)[:9])
        feed.receive()
        os.write(pilot, position(5)[9:])
        assert until(feed, bool) == [5]
    os.close(pilot)
    os.close(line)


@pytest.mark.parametrize("address", ["flight.tlog", "udpin:", "tcp:127.0.0.1:99999", "14550"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="is not"):
        opened(address)
