"""The UAV's side of the protocol."""

from beamckm_ros.control.protocol.messages import GONE, Command, Link, Status, Step
from beamckm_ros.site import Site

SILENT_LIFETIMES = 3


class Follower:
    """Keeps track of the station that a UAV is to listen to."""

    def __init__(self, site: Site, uav: str) -> None:
        self.station: str | None = None
        self._uav = uav
        self._stations = {station.id for station in site.stations}
        self._memory_s = (
            SILENT_LIFETIMES * site.nodes.beam_lifetime_s + site.controller.handover_timeout_s
        )
        self._newest = (0, False)  # obeyed: a sequence number, and whether its handover was over
        self._obeyed_s = 0.0
        self._open = 0  # the handover that was under way at that number
        self._switched = 0  # the handover that brought the UAV to this station

    def follow(self, link: Link, now_s: float) -> str:
        """Go where the controller believes the UAV to be. Returns why not, or nothing."""
        order = (link.sequence, not link.handover_sequence)
        if fault := self._fault(link, order, now_s):
            return fault
        self._newest, self._open, self._obeyed_s = order, link.handover_sequence, now_s
        # While a switch awaits its confirmation, the link still names the source.
        if not (link.handover_sequence and link.handover_sequence == self._switched):
            self.station = None if link.state == GONE else link.station
            self._switched = 0
        return ""

    def obey(self, command: Command, now_s: float) -> Status:
        """Switch to the target, unless the handover is over. A repeat is accepted again."""
        if command.step is not Step.SWITCH:
            return command.answer("not a step for a UAV")
        if now_s > command.expiry_s:
            return command.answer("expired")
        order = self._newest if command.sequence == self._open else (command.sequence, False)
        if fault := self._fault(command, order, now_s):
            return command.answer(fault)
        self.station, self._newest, self._obeyed_s = command.station, order, now_s
        self._open = self._switched = command.sequence
        return command.answer()

    def _fault(self, message: Link | Command, order: tuple[int, bool], now_s: float) -> str:
        if message.uav != self._uav:
            return "for another UAV"
        if message.station not in self._stations:
            return "unknown station"
        # After a silence any number will do, so that one wild number cannot strand the UAV.
        remembers = abs(now_s - self._obeyed_s) < self._memory_s
        if remembers and order < self._newest:
            return "out of order"
        return ""
