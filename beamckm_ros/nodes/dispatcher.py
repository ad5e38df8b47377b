"""The controller node without ROS: callbacks leave work here, and one thread does it.

Each UAV has room for one waiting pose, so overload makes decisions rarer but never older. Beams
are renewed and handovers carried on by the callbacks, however long a decision takes.
"""

import math
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from beamckm_ros.control.decisions import Decision, Report
from beamckm_ros.control.protocol.messages import Measurement, Outgoing, Status
from beamckm_ros.control.protocol.session import Outcome, Session, Verdict
from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.source import Fix
from beamckm_ros.nodes.pose_clock import PoseClock
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

if TYPE_CHECKING:
    from beamckm_ros.control.controller import Controller

RSS_RANGE_DBM = (-200.0, 50.0)
REMEMBERED_BEAMS = 64


class Tally(Protocol):
    def count(self, name: str, news: str = "") -> None: ...

    def fault(self, name: str, detail: str) -> None: ...


@dataclass(eq=False)
class _Track:
    uav: Uav
    session: Session
    heard_s: float
    clock: PoseClock = field(default_factory=PoseClock)
    waiting: tuple[float, Fix | None] | None = None  # without a fix, a call to coast
    decided_s: float = -math.inf
    rss: tuple[float, Measurement] | None = None  # and when it came
    stations: dict[int, str] = field(default_factory=dict)  # of recent beams, by wire sequence


class Dispatcher:
    """Only its own thread touches the `Controller`; every method here returns at once."""

    def __init__(
        self,
        site: Site,
        controller: "Controller",
        now_s: Callable[[], float],
        send: Callable[[Outgoing], None],
        tally: Tally,
    ) -> None:
        self._site, self._controller = site, controller
        self._now_s, self._send, self._tally = now_s, send, tally
        self._lock = threading.Condition()
        self._tracks: dict[str, _Track] = {}
        self._due: dict[str, _Track] = {}  # in the order that they fell due
        self._to_forget: set[str] = set()
        self._ticked_s = -math.inf
        self._closed = False
        self._worker = threading.Thread(target=self._work, name="inference", daemon=True)
        self._worker.start()

    def pose(self, uav: Uav, fix: Fix) -> None:
        """Raises `InputError` for a pose that is to be dropped."""
        with self._lock:
            now_s = self._now_s()
            track = self._tracks.get(uav.id) or self._start(uav, now_s)
            time_s = track.clock.time_s(fix.stamp_s, now_s)
            if track.waiting and track.waiting[1] and not track.session.handover:
                self._tally.fault("overrun", f"a pose of {uav.id} gave way to a newer one")
            track.waiting, track.heard_s = (time_s, fix), now_s
            self._fall_due(track)

    def rss(self, uav: Uav, measurement: Measurement) -> None:
        """Keep a measurement for the next pose. Raises `InputError` if it is to be dropped."""
        if measurement.uav != uav.id:
            raise InputError("RSS of another UAV")
        if not RSS_RANGE_DBM[0] < measurement.rss_dbm < RSS_RANGE_DBM[1]:
            raise InputError("RSS not finite or out of range")
        with self._lock:
            if not (track := self._tracks.get(uav.id)):
                return
            if measurement.sequence:
                known = track.stations.get(measurement.sequence) == measurement.station
            else:
                known = track.session.is_settled_on(measurement.station)
            if not known:
                raise InputError("RSS of an unknown beam")
            track.rss = (self._now_s(), measurement)

    def status(self, status: Status) -> None:
        with self._lock:
            if track := self._tracks.get(status.uav):
                self._pass_on(track, track.session.hear(status, self._now_s()))

    def tick(self) -> None:
        """Retry, renew, coast and forget. Call this more often than `nodes.retry_s`."""
        settings = self._site.nodes
        with self._lock:
            now_s = self._now_s()
            if now_s < self._ticked_s - settings.stale_after_s:
                self._tally.fault("clock set back", "every track starts again")
                self.release_all()
            self._ticked_s = now_s
            for track in list(self._tracks.values()):
                silent_s = now_s - track.heard_s
                if silent_s > settings.forget_after_s:
                    self._tally.count("UAVs lost", f"{track.uav.id} is silent; its beam is off")
                    self._drop(track)
                    continue
                self._pass_on(track, track.session.tick(now_s))
                coast_is_due = now_s - track.decided_s > settings.stale_after_s / 2
                if silent_s > settings.stale_after_s and coast_is_due and not track.waiting:
                    track.waiting = (now_s, None)
                    self._fall_due(track)

    def release_all(self) -> None:
        with self._lock:
            for track in list(self._tracks.values()):
                self._drop(track)

    def close(self) -> None:
        """Release every beam, and wait for the decision under way."""
        with self._lock:
            self.release_all()
            self._closed = True
            self._lock.notify()
        self._worker.join()

    def _start(self, uav: Uav, now_s: float) -> _Track:
        self._tally.count("UAVs found", f"serving {uav.id}")
        # The wall clock outruns any count of decisions, and simulated time may start again.
        session = Session(self._site, base=time.time_ns() // 1000)
        self._tracks[uav.id] = _Track(uav, session, now_s)
        return self._tracks[uav.id]

    def _drop(self, track: _Track) -> None:
        del self._tracks[track.uav.id]
        self._due.pop(track.uav.id, None)
        self._to_forget.add(track.uav.id)
        self._lock.notify()
        for message in track.session.close(self._now_s()):
            self._send(message)

    def _fall_due(self, track: _Track) -> None:
        self._due[track.uav.id] = track
        self._lock.notify()

    def _pass_on(self, track: _Track, messages: list[Outgoing]) -> None:
        for message in messages:
            self._send(message)
        if track.session.verdict:
            self._fall_due(track)

    def _work(self) -> None:
        while track := self._next_track():
            try:
                self._serve(track)
            except Exception:  # the other UAVs must stay served, and this one starts afresh
                self._tally.fault("decision failed", traceback.format_exc())
                with self._lock:
                    if self._tracks.get(track.uav.id) is track:
                        self._drop(track)

    def _next_track(self) -> _Track | None:
        with self._lock:
            while not self._closed:
                while self._to_forget:
                    self._controller.forget(self._to_forget.pop())
                if self._due:
                    return self._due.pop(next(iter(self._due)))
                self._lock.wait()
        return None

    def _serve(self, track: _Track) -> None:
        session = track.session
        with self._lock:
            if session.verdict:
                self._conclude(session.verdict)
                session.verdict = None
            if not track.waiting:
                return
            time_s, fix = track.waiting
            time_s = max(time_s, track.decided_s)
            # Only the protocol may time a handover out: the UAV could be switching right now.
            if session.handover and time_s >= session.handover.deadline_s:
                return
            track.waiting, track.decided_s = None, time_s
            report = self._report(track, time_s, fix) if fix else None
        if report:
            decision = self._controller.step(report)
        else:
            decision = self._controller.coast(track.uav.id, time_s)
        with self._lock:
            if self._tracks.get(track.uav.id) is track:
                self._remember(track, decision)
                self._pass_on(track, session.decide(decision, self._now_s()))
        self._tally.count("decisions")

    def _report(self, track: _Track, time_s: float, fix: Fix) -> Report:
        rss_dbm = sequence = None
        if track.rss and time_s - track.rss[0] <= self._site.nodes.stale_after_s:
            measurement = track.rss[1]
            rss_dbm = measurement.rss_dbm
            sequence = measurement.sequence - track.session.base if measurement.sequence else None
        track.rss = None
        return Report(
            uav=track.uav.id, time_s=time_s, position_m=fix.position_m,
            sigma_m=fix.sigma_m or track.uav.sigma_m, velocity_mps=fix.velocity_mps,
            rss_dbm=rss_dbm, rss_sequence=sequence,
        )  # fmt: skip

    def _remember(self, track: _Track, decision: Decision) -> None:
        for beam in (decision, decision.handover):
            if beam:
                track.stations[track.session.base + beam.sequence] = beam.station
        while len(track.stations) > REMEMBERED_BEAMS:
            del track.stations[next(iter(track.stations))]

    def _conclude(self, verdict: Verdict) -> None:
        handover, name = verdict.handover, f"handovers {verdict.outcome}"
        what = f"{handover.uav} from {handover.source} to {handover.station}"
        if verdict.outcome is Outcome.CONFIRMED:
            self._controller.confirm(handover)
            self._tally.count(name, f"handed over {what}")
        else:
            self._controller.reject(handover)
            self._tally.fault(name, f"{what}: {verdict.detail[:200]!r}")
