"""Which station serves one UAV, and the handover that may be changing it."""

import math

from beamckm_ros.control.decisions import Handover

FIRST_BACK_OFF_S, LONGEST_BACK_OFF_S = 1.0, 30.0


class Association:
    """The source serves until a handover is confirmed, so a UAV is never left without a station."""

    def __init__(self, least_dwell_s: float) -> None:
        self.station: str | None = None
        self.pending: Handover | None = None
        self._least_dwell_s = least_dwell_s
        self._now_s = self._since_s = -math.inf
        self._failures: dict[str, tuple[float, float]] = {}  # station: (barred until, for how long)

    def advance(self, time_s: float) -> None:
        if time_s < self._now_s:  # the clock restarted, so what was timed on the old one is void
            self.pending, self._since_s, self._failures = None, -math.inf, {}
        self._now_s = time_s
        if self.pending and time_s >= self.pending.deadline_s:
            self.fail(self.pending)

    def may_leave(self) -> bool:
        return self.pending is None and self._now_s - self._since_s >= self._least_dwell_s - 1e-6

    def barred(self, station: str) -> bool:
        return station in self._failures and self._now_s < self._failures[station][0]

    def complete(self, handover: Handover) -> bool:
        if not self._close(handover):
            return False
        self.station, self._since_s = handover.station, self._now_s
        self._failures.pop(handover.station, None)
        return True

    def fail(self, handover: Handover) -> bool:
        if not self._close(handover):
            return False
        last_s = self._failures.get(handover.station, (0.0, FIRST_BACK_OFF_S / 2))[1]
        wait_s = min(2 * last_s, LONGEST_BACK_OFF_S)
        self._failures[handover.station] = (self._now_s + wait_s, wait_s)
        return True

    def _close(self, handover: Handover) -> bool:
        """False for an answer that comes late or twice."""
        if self.pending is None or self.pending.sequence != handover.sequence:
            return False
        self.pending = None
        return True
