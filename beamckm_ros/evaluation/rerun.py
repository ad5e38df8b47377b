"""Deciding a recorded run again, from the poses and the RSS that its controller had."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.controller import Controller
from beamckm_ros.control.decisions import Decision, Handover, Report
from beamckm_ros.evaluation.baselines import Beam
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.radio_log import SAME_BEAM, RadioLog, Reading, SentBeam, likeness
from beamckm_ros.flights.track import Floats
from beamckm_ros.site import Site

REPRODUCED_PCT = 95.0  # of the beams; with fewer, the recorded RSS says little about the new ones


@dataclass(frozen=True)
class Agreement:
    decisions: int
    same_station_pct: float
    same_beam_pct: float

    @property
    def reproduced(self) -> bool:
        return self.same_beam_pct >= REPRODUCED_PCT


def rerun(controller: Controller, site: Site, flight: Flight, sigma_m: float) -> list[SentBeam]:
    """One beam for each that the live controller sent, at the same time."""
    assert flight.radio
    live, again = flight.radio.decided, list[SentBeam]()
    confirms = np.array([n > 0 and b.station != live[n - 1].station for n, b in enumerate(live)])
    poses = _poses_used(flight, confirms, site.nodes.stale_after_s)
    readings = _readings_used(flight.radio, confirms, site.nodes.stale_after_s)
    counterparts: dict[int, Decision | Handover] = {}  # by live sequence number
    link: Decision | Handover | None = None
    pending, time_s = None, -np.inf
    for beam, confirm, pose, reading in zip(live, confirms, poses, readings, strict=True):
        if not confirm or link is None:
            time_s = max(time_s, beam.time_s if pose < 0 else flight.time_s[pose])
            if pose < 0 and link:
                link = controller.coast("uav", time_s)
            else:
                east, north, up = flight.position_m[max(pose, 0)].tolist()
                rss_dbm, sequence = _credited(reading, counterparts)
                report = Report("uav", time_s, (east, north, up), sigma_m, rss_dbm, None, sequence)
                link = controller.step(report)
            pending = link.handover or pending
        # A handover ends when the live UAV is on that station, and otherwise times out.
        if pending and pending.station == beam.station and controller.confirm(pending):
            link, pending = pending, None
        counterparts[beam.sequence] = link
        again.append(beam._replace(station=link.station, weights=link.weights))
    return again


def agreement(live: Sequence[SentBeam], again: Sequence[SentBeam]) -> Agreement:
    pairs = [(a, b) for a, b in zip(live, again, strict=True) if a.station == b.station]
    alike = sum(likeness(a.weights, b.weights) >= SAME_BEAM for a, b in pairs)
    return Agreement(len(live), *(round(100 * n / len(live), 2) for n in (len(pairs), alike)))


def on_air(beams: Sequence[SentBeam], time_s: Floats, lifetime_s: float) -> list[Beam | None]:
    """The newest beam at each time, unless it has expired."""
    newest = np.searchsorted([beam.time_s for beam in beams], time_s, "right") - 1
    return [
        (beams[n].station, beams[n].weights) if 0 <= at_s - beams[n].time_s <= lifetime_s else None
        for n, at_s in zip(newest.tolist(), time_s.tolist(), strict=True)
    ]


def _poses_used(flight: Flight, confirms: NDArray[np.bool_], stale_s: float) -> NDArray[np.intp]:
    """For each live beam, the sample that it was decided on; -1 if there was no fresh one."""
    assert flight.radio
    sent_s = np.array([beam.time_s for beam in flight.radio.decided])
    poses = np.searchsorted(flight.time_s, sent_s, "right") - 1
    fresh = (poses >= 0) & (sent_s - flight.time_s[poses] <= stale_s) & ~confirms
    # A pose that came while a beam was being worked out belongs to the next beam.
    ahead = poses[fresh] - np.arange(fresh.sum())
    poses[fresh] -= np.minimum(ahead - np.minimum.accumulate(ahead[::-1])[::-1], 1)
    return np.where(fresh, poses, -1)


def _readings_used(
    radio: RadioLog, confirms: NDArray[np.bool_], stale_s: float
) -> list[Reading | None]:
    """For each live beam, the newest reading since the decision before."""
    read_s = [reading.time_s for reading in radio.readings]
    newest = np.searchsorted(read_s, [beam.time_s for beam in radio.decided], "right") - 1
    readings, used = list[Reading | None](), -1
    for beam, confirm, n in zip(radio.decided, confirms, newest.tolist(), strict=True):
        is_new = not confirm and n > used and beam.time_s - read_s[n] <= stale_s
        readings.append(radio.readings[n] if is_new else None)
        used = used if confirm else n
    return readings


def _credited(
    reading: Reading | None, counterparts: dict[int, Decision | Handover]
) -> tuple[float | None, int | None]:
    """The RSS and the new beam's number, if the new beam is of the station that was measured."""
    link = counterparts.get(reading.sequence) if reading else None
    if reading and link and link.station == reading.station:
        return reading.rss_dbm, link.sequence
    return None, None
