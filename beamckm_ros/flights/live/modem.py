"""The interface to the radio on a UAV, and one that answers lines of text over UDP."""

import time
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points
from itertools import count
from typing import Protocol

from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.sockets import MAX_DATAGRAM_BYTES, is_readable, udp_socket
from beamckm_ros.site.nodes import ModemSettings
from beamckm_ros.stations.driver import Refusal

GROUP = "beamckm_ros.modems"
# Not in the package's metadata, which a colcon build does not install.
BUILT_IN = EntryPoint("udp", f"{__name__}:UdpModem", GROUP)
REPEAT_S = 0.1


class Modem(Protocol):
    """Made from its `ModemSettings`."""

    def attach(self, station: str) -> None:
        """Return once the radio is on this station. It may block: it has a thread of its own.

        Raise `Refusal` if the radio stays where it was. Any other exception leaves that unknown.
        """


def open_modem(settings: ModemSettings) -> Modem:
    points = {point.name: point for point in (*entry_points(group=GROUP), BUILT_IN)}
    if settings.name not in points:
        raise InputError(
            f"There is no modem {settings.name!r}. Choose from {', '.join(sorted(points))}, or "
            "install the package that has it."
        )
    return points[settings.name].load()(settings)


class UdpModem:
    """Sends `attach ID STATION` until `ok ID` or `refused ID REASON` comes back."""

    def __init__(self, settings: ModemSettings) -> None:
        self._socket = udp_socket(settings.address, listen=False)
        self._timeout_s = settings.timeout_s
        self._ids = count(time.time_ns() // 1000)  # goes on rising after a restart

    def attach(self, station: str) -> None:
        number, deadline_s = str(next(self._ids)), time.monotonic() + self._timeout_s
        while time.monotonic() < deadline_s:
            match self._ask(f"attach {number} {station}\n", number):
                case ["ok", *_]:
                    return
                case ["refused", _, *reason]:
                    raise Refusal(" ".join(reason)[:200])
        raise TimeoutError(f"no answer within {self._timeout_s:g} s")

    def _ask(self, request: str, number: str) -> list[str]:
        """The words of its answer, passing over late and garbled ones."""
        until_s = time.monotonic() + min(REPEAT_S, self._timeout_s)
        with suppress(OSError):
            self._socket.send(request.encode())
        while (left_s := until_s - time.monotonic()) > 0 and is_readable(self._socket, left_s):
            with suppress(OSError):  # nothing listens there
                words = self._socket.recv(MAX_DATAGRAM_BYTES).decode(errors="replace").split()
                if words[1:2] == [number]:
                    return words
        return []
