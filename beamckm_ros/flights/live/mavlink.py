"""The `mavlink` source: GLOBAL_POSITION_INT, from any autopilot."""

import math
import time
from functools import partial
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from beamckm_ros.flights.frames import ned_to_enu
from beamckm_ros.flights.live.earth import Earth
from beamckm_ros.flights.live.links import Link, link_opener
from beamckm_ros.flights.live.sockets import MOMENT_S
from beamckm_ros.flights.live.source import Fix, Inputs, Stream, unusable
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

# Not a ground station's: its heartbeat would keep the vehicle's failsafe from noticing a lost link.
OUR_SYSTEM, OUR_COMPONENT = 252, mavlink.MAV_COMP_ID_USER1
ASK_AFTER_S = 2.0  # without a position
ASKED_INTERVAL_US = 100_000
MAX_PEERS = 32


def mavlink_inputs(site: Site, uav: Uav) -> Inputs:
    link_opener(uav.address)
    name = uav.address + (f" (system {uav.system_id})" if uav.system_id else "")
    return (Stream(name, partial(MavlinkFeed, uav), _Positions(site, uav).read),)


class _Positions:
    def __init__(self, site: Site, uav: Uav) -> None:
        self._earth, self._system = Earth(site.origin, uav), uav.system_id
        self._sigmas_m: tuple[float, ...] = ()

    def read(self, message: Any) -> Fix | None:
        kind, system = message.get_type(), message.get_srcSystem()
        if kind == "GPS_RAW_INT" and system == self._system:
            self._sigmas_m = (message.h_acc / 1e3, message.v_acc / 1e3)  # 0 in MAVLink 1
        if kind != "GLOBAL_POSITION_INT":
            return None
        self._system = self._system or system
        if system != self._system:
            raise unusable(
                "pose of another vehicle",
                f"carries systems {self._system} and {system}, and the first is being followed. "
                "Set the UAV's `system_id`.",
            )
        position_m, remark = self._earth.place(
            message.lat / 1e7, message.lon / 1e7, message.alt / 1e3, message.relative_alt / 1e3
        )
        velocity_mps = ned_to_enu((message.vx, message.vy, message.vz)) / 100
        stamp_s = message.time_boot_ms / 1e3
        return Fix.checked(stamp_s, position_m, velocity_mps, self._sigmas_m, remark)


class MavlinkFeed:
    """Keeps a link open, and asks an autopilot for positions if it sends none."""

    def __init__(self, uav: Uav) -> None:
        self._open, self._system = link_opener(uav.address), uav.system_id
        self._calls_out = uav.address.startswith("udpout:")
        self._encoder = mavlink.MAVLink(None, OUR_SYSTEM, OUR_COMPONENT)
        self._parsers: dict[object, Any] = {}
        self._state = "nothing arrives; check the address, and that the autopilot sends to it"
        self._positioned_s, self._greeted_s = time.monotonic(), -math.inf
        # A bad UDP address is the user's to correct, while a cable or a server may yet appear.
        self._link: Link | None = self._open() if uav.address.startswith("udp") else None

    def receive(self) -> list[Any]:
        try:
            self._link = self._link or self._open()
            return self._exchange(self._link)
        except (OSError, ValueError) as error:
            self._state = f"the link is down ({error})"
            self.close()
            time.sleep(MOMENT_S)
            return []

    def why_silent(self) -> str:
        return self._state

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def _exchange(self, link: Link) -> list[Any]:
        if self._calls_out and time.monotonic() > self._greeted_s + 1:
            self._greeted_s = time.monotonic()
            heartbeat = self._encoder.heartbeat_encode(
                mavlink.MAV_TYPE_GENERIC, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0
            )
            link.write(heartbeat.pack(self._encoder), None)
        data, peer = link.read()
        if not data:
            return []
        ours = []
        for message in self._parse(data, peer):
            kind, system = message.get_type(), message.get_srcSystem()
            is_autopilot = (
                kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID
            )
            if kind == "BAD_DATA":
                self._state = "what arrives is not MAVLink; check the port and any baud rate"
            elif self._system not in (None, system):
                self._state = f"system {system} is heard, but `system_id` is {self._system}"
            else:
                ours.append(message)
                if kind == "GLOBAL_POSITION_INT":
                    self._positioned_s = time.monotonic()
                    self._state = "the autopilot has stopped sending"
                elif is_autopilot and time.monotonic() > self._positioned_s + ASK_AFTER_S:
                    self._state = f"system {system} sends no GLOBAL_POSITION_INT, although asked to"
                    link.write(self._request(message), peer)
        return ours

    def _parse(self, data: bytes, peer: object) -> list[Any]:
        # A parser for each sender, or one's cut-off message would swallow another's next.
        if peer not in self._parsers:
            if len(self._parsers) >= MAX_PEERS:
                self._parsers.clear()
            self._parsers[peer] = mavlink.MAVLink(None)
            self._parsers[peer].robust_parsing = True
        return self._parsers[peer].parse_buffer(data) or []

    def _request(self, heartbeat: Any) -> bytes:
        return self._encoder.command_long_encode(
            heartbeat.get_srcSystem(), heartbeat.get_srcComponent(),
            mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0,
            mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT, ASKED_INTERVAL_US, 0, 0, 0, 0, 0,
        ).pack(self._encoder)  # fmt: skip
