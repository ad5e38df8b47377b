"""The station's side of the protocol."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from beamckm_ros.control.protocol.messages import Beam, Command, Status, Step, no_weights
from beamckm_ros.radio.hardware import can_make, widest_beam
from beamckm_ros.site import Site
from beamckm_ros.site.radios import Hardware
from beamckm_ros.stations.driver import Driver, Refusal

POWER_TOLERANCE = 1e-5  # of the norm, for weights that were rounded to float32
WIDE_SEQUENCE = 1  # no controller's, so that RSS of a wide beam is credited to none of its beams


@dataclass
class _Entry:
    beam: Beam | None = None  # on the air
    wide: bool = False
    lowest_sequence: int = 0  # that is still in order
    remember_until_s: float = 0.0  # by when every earlier command has expired


class BeamTable:
    """Holds at most one beam for each UAV. One that expires is widened, and later switched off.

    `report` gets each beam that goes on the air, and without weights each that goes off.
    """

    def __init__(
        self,
        site: Site,
        station_id: str,
        driver: Driver,
        report: Callable[[Beam], None] = lambda _: None,
    ) -> None:
        self._station = site.station(station_id)
        self._limited = self._station.hardware != Hardware()
        self._uavs = {uav.id for uav in site.uavs}
        self._driver, self._report = driver, report
        self._lifetime_s = site.nodes.beam_lifetime_s
        # Twice the longest honest expiry, which leaves room for clocks that differ.
        self._horizon_s = 2 * (self._lifetime_s + site.controller.handover_timeout_s)
        self._entries: dict[str, _Entry] = {}

    @property
    def beams(self) -> dict[str, Beam]:
        """What is on the air, by UAV."""
        return {uav: entry.beam for uav, entry in self._entries.items() if entry.beam}

    def steer(self, beam: Beam, now_s: float) -> None:
        """Put a beam on the air, or raise `Refusal` and leave the old one."""
        self._steer(self._admit(beam, now_s), beam, now_s)

    def obey(self, command: Command, now_s: float) -> Status:
        """Prepare or release a beam, and say how it went."""
        try:
            entry = self._admit(command, now_s)
            if command.step is Step.PREPARE:
                # It outlasts the handover, for a UAV that switches at the last moment.
                expiry_s = command.expiry_s + self._lifetime_s
                beam = Beam(
                    command.uav, command.station, command.sequence, expiry_s, command.weights
                )
                self._steer(entry, beam, now_s)
            elif command.step is Step.RELEASE:
                self._release(entry, command)
            else:
                raise Refusal("not a step for a station")
        except Refusal as refusal:
            return command.answer(": ".join([str(refusal), *getattr(refusal, "__notes__", ())]))
        return command.answer()

    def expire(self, now_s: float) -> list[str]:
        """Widen or switch off what has run out. Returns the UAVs whose beams were widened."""
        widened = []
        for uav, entry in list(self._entries.items()):
            # A clock that was set back would strand a beam.
            stranded = entry.remember_until_s > now_s + self._horizon_s + self._lifetime_s
            if entry.beam and not stranded and now_s > entry.beam.expiry_s:
                if self._widen(entry, entry.beam, now_s):
                    widened.append(uav)
                else:
                    self._switch_off(entry)
            if stranded:
                self._switch_off(entry)
            if stranded or now_s > entry.remember_until_s:
                entry.lowest_sequence = 0
                if not entry.beam:
                    del self._entries[uav]
        return widened

    def close(self) -> None:
        for entry in self._entries.values():
            self._switch_off(entry)
        self._driver.close()

    def _admit(self, message: Beam | Command, now_s: float) -> _Entry:
        if message.station != self._station.id:
            raise Refusal("for another station")
        if message.uav not in self._uavs:
            raise Refusal("unknown UAV")
        if now_s > message.expiry_s:
            raise Refusal("expired")
        if message.expiry_s > now_s + self._horizon_s:
            raise Refusal("expiry too far ahead")
        return self._entries.setdefault(message.uav, _Entry())

    def _steer(self, entry: _Entry, beam: Beam, now_s: float) -> None:
        if beam.sequence < entry.lowest_sequence:
            raise Refusal("out of order")
        if beam.weights.shape != (self._station.array.size,):
            raise Refusal("wrong number of weights")
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.linalg.norm(beam.weights) <= 1 + POWER_TOLERANCE:
                raise Refusal("over power or not finite")
        if self._limited and not can_make(self._station, beam.weights):
            raise Refusal("beyond the hardware")
        if entry.beam and not entry.wide and entry.beam.sequence == beam.sequence:
            beam = replace(entry.beam, expiry_s=max(beam.expiry_s, entry.beam.expiry_s))
        # The radio holds it past its expiry, so that the wide beam follows without a gap.
        self._radiate(entry, beam, beam.expiry_s - now_s + self._lifetime_s)
        entry.wide, entry.lowest_sequence = False, beam.sequence
        entry.remember_until_s = max(entry.remember_until_s, beam.expiry_s)

    def _widen(self, entry: _Entry, expired: Beam, now_s: float) -> bool:
        until_s = expired.expiry_s + self._station.driver.wide_for_s
        if not entry.wide and now_s < until_s:
            weights = widest_beam(self._station, expired.weights)
            wide = replace(expired, sequence=WIDE_SEQUENCE, expiry_s=until_s, weights=weights)
            with suppress(Refusal):
                self._radiate(entry, wide, until_s - now_s)
                entry.wide = True
                return True
        return False

    def _radiate(self, entry: _Entry, beam: Beam, hold_s: float) -> None:
        with _refusing():
            self._driver.steer(beam.uav, beam.weights, hold_s)
        entry.beam = beam
        self._report(beam)

    def _release(self, entry: _Entry, command: Command) -> None:
        if command.sequence >= entry.lowest_sequence:
            self._switch_off(entry)
            entry.lowest_sequence = command.sequence + 1
            entry.remember_until_s = max(entry.remember_until_s, command.expiry_s)

    def _switch_off(self, entry: _Entry) -> None:
        if beam := entry.beam:
            with suppress(Refusal), _refusing():  # a radio that missed it lets go after `hold_s`
                self._driver.release(beam.uav)
            entry.beam, entry.wide = None, False
            self._report(replace(beam, weights=no_weights()))


@contextmanager
def _refusing() -> Iterator[None]:
    """A fault in a driver must not stop its station."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        refusal = Refusal("the driver failed")
        refusal.add_note(repr(error)[:200])
        raise refusal from error
