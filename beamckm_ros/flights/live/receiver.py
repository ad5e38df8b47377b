"""Bare RSS readings from a real receiver: a number on a topic, or a line of text over UDP."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from beamckm_ros.flights.live.sockets import MAX_DATAGRAM_BYTES, is_readable, udp_socket
from beamckm_ros.flights.live.source import Inputs, Stream, Subscription, unusable
from beamckm_ros.site.nodes import Receiver

WEAKEST_DBM = -200.0
MAX_LINES = 16  # of one datagram


class Reading(NamedTuple):
    time_s: float
    rss_dbm: float


def receiver_inputs(receiver: Receiver, now_s: Callable[[], float]) -> Inputs:
    if receiver.topic:
        return (
            Subscription(
                (receiver.topic,),
                "std_msgs/msg/Float32",
                lambda message: _from_number(receiver, message.data, now_s()),
            ),
        )
    name, lines = f"UDP {receiver.address}", partial(_Lines, str(receiver.address))
    return (Stream(name, lines, lambda line: _from_line(receiver, line, now_s())),)


def _from_number(receiver: Receiver, value: float, now_s: float) -> Reading:
    rss_dbm = value + receiver.offset_db
    if not WEAKEST_DBM < rss_dbm < receiver.saturates_dbm:
        raise unusable(
            "RSS saturated or not a number",
            f"gave {rss_dbm:.1f} dBm. Check the receiver's `offset_db` and `saturates_dbm`.",
        )
    return Reading(now_s - receiver.delay_s, rss_dbm)


def _from_line(receiver: Receiver, line: bytes, now_s: float) -> Reading:
    """`VALUE`, or `VALUE TIME` with the time of measuring in seconds on the nodes' clock."""
    try:
        value, *times_s = map(float, line.split())
        (time_s,) = times_s or [now_s - receiver.delay_s]
    except ValueError as error:
        raise unusable("RSS unreadable", f"gave {line[:70]!r}, not `VALUE [TIME]`.") from error
    return _from_number(receiver, value, now_s)._replace(time_s=time_s)


class _Lines:
    def __init__(self, address: str) -> None:
        self._socket = udp_socket(address, listen=True)
        self.close = self._socket.close

    def receive(self) -> list[bytes]:
        if not is_readable(self._socket):
            return []
        return self._socket.recv(MAX_DATAGRAM_BYTES).strip().splitlines()[-MAX_LINES:]

    def why_silent(self) -> str:
        return "nothing arrives; check that the receiver sends to this address"
