"""The agent without ROS: which station the UAV's radio is on, and which beam it heard when."""

import threading
import time
from collections import deque
from collections.abc import Callable

from beamckm_ros.control.protocol.follower import Follower
from beamckm_ros.control.protocol.messages import Command, Link, Measurement, Status
from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.modem import Modem
from beamckm_ros.flights.live.receiver import Reading
from beamckm_ros.flights.live.source import unusable
from beamckm_ros.site import Site
from beamckm_ros.stations.driver import Refusal

RETRY_S = 1.0  # before a modem that has failed is asked the same again, unless a handover asks
READING_AGE_S = (-0.1, 3.0)
REMEMBERED_BEAMS = 1024


class Terminal:
    """Safe to call from any thread, and no method waits for the modem.

    Without a modem, the radio is taken to be wherever it is told to be.
    """

    def __init__(
        self,
        site: Site,
        uav: str,
        modem: Modem | None,
        now_s: Callable[[], float],
        answer: Callable[[Status], None],
        fault: Callable[[str, str], None],
    ) -> None:
        self.station: str | None = None  # None while it is switching, or nobody knows
        self._uav, self._modem, self._follower = uav, modem, Follower(site, uav)
        self._now_s, self._answer, self._fault = now_s, answer, fault
        self._lock = threading.Condition()
        self._switch: Command | None = None  # that awaits the modem
        self._refused: Status | None = None
        self._link_sequence = 0
        self._beams: dict[str, int] = {}  # by station; 0 is unknown
        self._history: deque[tuple[float, str, int]] = deque(maxlen=REMEMBERED_BEAMS)
        self._closed = False
        if modem:
            threading.Thread(target=self._work, args=[modem], name="modem", daemon=True).start()

    def follow(self, link: Link) -> None:
        """Raises `InputError` for a link that is to be dropped."""
        with self._lock:
            if fault := self._follower.follow(link, self._now_s()):
                raise InputError(fault)
            # A link carries the newest number, which is the target's when a handover is new.
            if link.sequence != self._link_sequence:
                self._link_sequence = link.sequence
                is_serving = link.sequence != link.handover_sequence
                self._beams[link.station] = link.sequence if is_serving else 0
            self._update()

    def obey(self, command: Command) -> None:
        """Answer now, or once the modem has. A modem that stays silent gets no answer sent."""
        with self._lock:
            if self._refused and command.is_answered_by(self._refused):
                return self._answer(self._refused)
            status = self._follower.obey(command, self._now_s())
            if status.accepted:
                known = self._beams.get(command.station, 0)
                self._beams[command.station] = max(known, command.sequence)
                self._update()
            if status.accepted and self.station != command.station:
                self._switch = command
            else:
                self._answer(status)

    def credit(self, reading: Reading) -> Measurement | None:
        """The reading with the beam that it measured; None if it fell between two stations."""
        age_s = self._now_s() - reading.time_s
        if not READING_AGE_S[0] < age_s < READING_AGE_S[1]:
            raise unusable(
                "RSS late or from the future", f"was {age_s:.1f} s old. Check its clock."
            )
        with self._lock:
            earlier = (entry for entry in reversed(self._history) if entry[0] <= reading.time_s)
            _, station, sequence = next(earlier, (0, "", 0))
        return Measurement(self._uav, station, sequence, *reading) if sequence else None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._lock.notify()

    def _update(self) -> None:
        wanted = self._follower.station
        if not self._modem:
            self.station = wanted
        if self._switch and self._switch.station != wanted:
            self._switch = None
        heard = (
            (self.station, self._beams.get(self.station, 0)) if self.station and wanted else ("", 0)
        )
        if not self._history or self._history[-1][1:] != heard:
            self._history.append((self._now_s(), *heard))
        self._lock.notify()

    def _work(self, modem: Modem) -> None:
        failed, retry_s = "", 0.0
        while True:
            with self._lock:
                if self._closed:
                    return
                wanted, before = self._follower.station, self.station
                rests = wanted == failed and time.monotonic() < retry_s and not self._switch
                if not wanted or wanted == before or rests:
                    self._lock.wait(RETRY_S)
                    continue
                self.station = None
                self._update()
            error = _attempt(modem, wanted)
            failed, retry_s = wanted if error else "", time.monotonic() + RETRY_S
            with self._lock:
                if not self._closed:
                    self._conclude(before, wanted, error)

    def _conclude(self, before: str | None, wanted: str, error: Exception | None) -> None:
        refused = isinstance(error, Refusal)
        self.station = before if refused else None if error else wanted
        self._update()
        if error:
            self._fault(f"modem {'refused' if refused else 'failed'}", f"{wanted}: {error!r}")
        if self._switch and self._switch.station == wanted:
            if refused:
                self._refused = self._switch.answer(f"the modem refused: {error}")
                self._answer(self._refused)
            elif not error:
                self._answer(self._switch.answer())
            self._switch = None


def _attempt(modem: Modem, station: str) -> Exception | None:
    try:
        modem.attach(station)
    except Exception as error:  # a plug-in's fault must not end the thread
        return error
    return None
