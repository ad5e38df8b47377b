"""Sockets from the addresses in a site file. One without a host is on loopback."""

import select
import socket
from typing import Any
from urllib.parse import urlsplit

from beamckm_ros.errors import InputError

MOMENT_S = 0.2  # the longest that any read waits, and so how soon a node can end
MAX_DATAGRAM_BYTES = 65_535


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if not parts.port:
            raise ValueError("it has no port")
    except ValueError as error:
        raise InputError(f"{address[:70]!r} is not PORT or HOST:PORT. Correct it.") from error
    return parts.hostname or "127.0.0.1", parts.port


def udp_socket(address: str, listen: bool) -> socket.socket:
    """Bound to the address, or else connected to it."""
    host, port = host_and_port(address)
    try:
        family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        opened = socket.socket(family, socket.SOCK_DGRAM)
        (opened.bind if listen else opened.connect)(place)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot use UDP address {host}:{port} ({error}). Correct it, or stop the program "
            "that has it."
        ) from error
    return opened


def is_readable(file: Any, within_s: float = MOMENT_S) -> bool:
    return bool(select.select([file], [], [], within_s)[0])
