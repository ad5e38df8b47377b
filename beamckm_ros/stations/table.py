"""The station's side of the protocol."""

from dataclasses import dataclass, replace

import numpy as np

from beamckm_ros.control.protocol.messages import Beam, Command, Status, Step
from beamckm_ros.site import Site
from beamckm_ros.stations.driver import Driver, Refusal

POWER_TOLERANCE = 1e-5  # of the norm, for weights that were rounded to float32


@dataclass
class _Entry:
    beam: Beam | None = None  # on the air
    lowest_sequence: int = 0  # that is still in order
    remember_until_s: float = 0.0  # by when every earlier command has expired


class BeamTable:
    """Holds at most one beam for each UAV, and none beyond its expiry."""

    def __init__(self, site: Site, station_id: str, driver: Driver) -> None:
        self._station = site.station(station_id)
        self._uavs = {uav.id for uav in site.uavs}
        self._driver = driver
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
        self._steer(self._admit(beam, now_s), beam)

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
                self._steer(entry, beam)
            elif command.step is Step.RELEASE:
                self._release(entry, command)
            else:
                raise Refusal("not a step for a station")
        except Refusal as refusal:
            return command.answer(str(refusal))
        return command.answer()

    def expire(self, now_s: float) -> None:
        """Switch off the beams that have run out, or that a clock set back would strand."""
        for uav, entry in list(self._entries.items()):
            stranded = entry.remember_until_s > now_s + self._horizon_s + self._lifetime_s
            if stranded or (entry.beam and now_s > entry.beam.expiry_s):
                self._switch_off(entry)
            if stranded or now_s > entry.remember_until_s:
                del self._entries[uav]

    def close(self) -> None:
        for entry in self._entries.values():
            self._switch_off(entry)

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

    def _steer(self, entry: _Entry, beam: Beam) -> None:
        if beam.sequence < entry.lowest_sequence:
            raise Refusal("out of order")
        if beam.weights.shape != (self._station.array.size,):
            raise Refusal("wrong number of weights")
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.linalg.norm(beam.weights) <= 1 + POWER_TOLERANCE:
                raise Refusal("over power or not finite")
        if entry.beam and entry.beam.sequence == beam.sequence:
            beam = replace(entry.beam, expiry_s=max(beam.expiry_s, entry.beam.expiry_s))
        self._driver.steer(beam)
        entry.beam, entry.lowest_sequence = beam, beam.sequence
        entry.remember_until_s = max(entry.remember_until_s, beam.expiry_s)

    def _release(self, entry: _Entry, command: Command) -> None:
        if command.sequence >= entry.lowest_sequence:
            self._switch_off(entry)
            entry.lowest_sequence = command.sequence + 1
            entry.remember_until_s = max(entry.remember_until_s, command.expiry_s)

    def _switch_off(self, entry: _Entry) -> None:
        if entry.beam:
            self._driver.release(entry.beam)
            entry.beam = None
