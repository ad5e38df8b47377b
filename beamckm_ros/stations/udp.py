"""A driver for any radio that answers JSON datagrams. docs/stations.md gives the format."""

import json
import math
import socket
import time
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from beamckm_ros.errors import InputError
from beamckm_ros.radio.arrays import Weights
from beamckm_ros.radio.hardware import codebook, codebook_index, phase_levels, phase_steps
from beamckm_ros.site import Station
from beamckm_ros.stations.driver import Refusal

WIRE_VERSION = 1
TRIES = 2
REST_S = 0.2  # after a silence, so that a dead radio does not keep the node waiting
MAX_ANSWER_BYTES = 2048


class UdpDriver:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._ids = count(time.time_ns() // 1000)  # goes on rising after a restart
        self._resting_until_s = -math.inf
        address = station.driver.address
        try:
            parts = urlsplit(f"//{address}")
            if not (parts.hostname and parts.port):
                raise ValueError("it needs a host and a port")
            found = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_DGRAM)[0]
            self._socket = socket.socket(*found[:3])
            self._socket.connect(found[4])  # from now on it hears only the radio
        except (OSError, ValueError) as error:
            raise InputError(
                f"station {station.id!r}: cannot use the driver's address {address!r} ({error}). "
                "Give it as HOST:PORT."
            ) from error

    def steer(self, uav: str, weights: Weights, hold_s: float) -> None:
        beam: dict[str, Any] = {
            "re": weights.real.round(6).tolist(),
            "im": weights.imag.round(6).tolist(),
        }
        if levels := phase_levels(self._station.hardware):
            beam["phase_steps"] = phase_steps(weights * weights[0].conjugate(), levels).tolist()
        if len(book := codebook(self._station.array, self._station.hardware)):
            beam["index"] = codebook_index(book, weights)
        self._ask("steer", uav, hold_ms=math.ceil(1000 * hold_s), **beam)

    def release(self, uav: str) -> None:
        self._ask("release", uav)

    def close(self) -> None:
        self._socket.close()

    def _ask(self, op: str, uav: str, **more: Any) -> None:
        number = next(self._ids)
        head = {"version": WIRE_VERSION, "id": number, "op": op, "station": self._station.id}
        request = json.dumps(head | {"uav": uav} | more, separators=(",", ":")).encode()
        if time.monotonic() > self._resting_until_s:
            for _ in range(TRIES):
                if answer := self._exchange(request, number):
                    if answer.get("ok") is True:
                        return
                    refusal = Refusal("the radio refused")
                    refusal.add_note(repr(str(answer.get("reason", ""))[:200]))
                    raise refusal
            self._resting_until_s = time.monotonic() + REST_S
        raise Refusal("the radio does not answer")

    def _exchange(self, request: bytes, number: int) -> dict[str, Any] | None:
        """The answer to this request, passing over late and garbled ones."""
        deadline_s = time.monotonic() + self._station.driver.timeout_s
        try:
            self._socket.send(request)
            while (left_s := deadline_s - time.monotonic()) > 0:
                self._socket.settimeout(left_s)
                try:
                    answer = json.loads(self._socket.recv(MAX_ANSWER_BYTES))
                except (ValueError, RecursionError):
                    continue
                if isinstance(answer, dict) and answer.get("id") == number:
                    return answer
        except OSError:  # a time-out, or nothing listens there
            pass
        return None
