"""The byte links that MAVLink comes over: UDP, TCP and serial.

pymavlink's own would also open files and start programs, which a site file must not be able to.
"""

import re
import socket
from collections.abc import Callable
from functools import partial
from typing import Protocol

import serial

from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.sockets import (
    MAX_DATAGRAM_BYTES,
    MOMENT_S,
    host_and_port,
    is_readable,
    udp_socket,
)

DEFAULT_BAUD = 57_600


class Link(Protocol):
    """Each method may raise `OSError`."""

    def read(self) -> tuple[bytes, object]:
        """What comes within a moment, and from whom."""

    def write(self, data: bytes, to: object) -> None: ...

    def close(self) -> None: ...


def link_opener(address: str) -> Callable[[], Link]:
    """Checks the address, and opens nothing yet."""
    kind, _, place = address.partition(":")
    if kind in ("udpin", "udpout", "tcp"):
        host_and_port(place)
        return partial(_Tcp, place) if kind == "tcp" else partial(_Udp, place, kind == "udpin")
    if found := re.fullmatch(r"(?:serial:)?(/dev/[^\0]+?)(?:[:,]([1-9]\d{2,6}))?", address):
        return partial(_Serial, found[1], int(found[2] or DEFAULT_BAUD))
    raise InputError(
        f"{address[:70]!r} is not a MAVLink address. Use udpin:HOST:PORT, udpout:HOST:PORT, "
        "tcp:HOST:PORT or serial:/dev/NAME:BAUD."
    )


class _Udp:
    def __init__(self, address: str, listen: bool) -> None:
        self._socket, self._listens = udp_socket(address, listen), listen
        self.close = self._socket.close

    def read(self) -> tuple[bytes, object]:
        return (
            self._socket.recvfrom(MAX_DATAGRAM_BYTES) if is_readable(self._socket) else (b"", None)
        )

    def write(self, data: bytes, to: object) -> None:
        if not self._listens:
            self._socket.send(data)
        elif isinstance(to, tuple):
            self._socket.sendto(data, to)


class _Tcp:
    def __init__(self, address: str) -> None:
        self._socket = socket.create_connection(host_and_port(address), timeout=2)
        self.close = self._socket.close

    def read(self) -> tuple[bytes, object]:
        if not is_readable(self._socket):
            return b"", None
        if not (data := self._socket.recv(MAX_DATAGRAM_BYTES)):
            raise ConnectionError("the other end hung up")
        return data, None

    def write(self, data: bytes, to: object) -> None:
        self._socket.sendall(data)


class _Serial:
    def __init__(self, device: str, baud: int) -> None:
        self._port = serial.Serial(device, baud, timeout=MOMENT_S, write_timeout=1, exclusive=True)
        self.close = self._port.close

    def read(self) -> tuple[bytes, object]:
        return self._port.read(self._port.in_waiting or 1), None

    def write(self, data: bytes, to: object) -> None:
        self._port.write(data)
