"""The RSS and the beams in a bag that this package's nodes were recorded in."""

from collections import defaultdict
from typing import Any

import numpy as np

from beamckm_ros.flights.bags.contents import Topic
from beamckm_ros.flights.bags.messages import decoded, times_s
from beamckm_ros.flights.bags.poses import POSE, local_track
from beamckm_ros.flights.live.fields import stamp_s
from beamckm_ros.flights.radio_log import RadioLog, Reading, SentBeam

RSS, BEAM = "beamckm_ros/msg/Rss", "beamckm_ros/msg/BeamCommand"


def radio_log(topics: list[Topic], vehicle: str) -> RadioLog | None:
    """A vehicle that has no name takes the RSS of the only UAV that has any."""
    reports = _messages(topics, RSS, "/rss", None)
    uavs = {message.uav for _, message in reports}
    uav = next(iter(uavs)) if len(uavs) == 1 and not vehicle else vehicle.rpartition("/")[2]
    decided = _beams(topics, "/beam", uav)
    # What a driver applied is what was measured, if its hardware is coarser than the command.
    weights, by_station = {}, defaultdict(list)
    for beam in decided + _beams(topics, "/applied", uav):
        weights[beam.station, beam.sequence] = beam.weights
    for beam in decided:
        by_station[beam.station].append(beam)
    sent_s = {name: np.array([beam.time_s for beam in beams]) for name, beams in by_station.items()}

    readings = []
    for time_s, m in reports:
        if m.uav == uav and np.isfinite(m.rss_dbm):
            sequence = m.sequence
            if not sequence and (sent := np.searchsorted(sent_s.get(m.station, []), time_s)):
                sequence = by_station[m.station][sent - 1].sequence
            beam_weights = weights.get((m.station, sequence))
            readings.append(Reading(time_s, m.station, m.rss_dbm, sequence, beam_weights))
    if not readings and not decided:
        return None
    return RadioLog(readings, decided, _true_poses(topics, uav))


def _messages(
    topics: list[Topic], type_name: str, ending: str, uav: str | None
) -> list[tuple[float, Any]]:
    timed = []
    for topic in topics:
        if topic.type == type_name and topic.name.endswith(ending):
            messages = list(decoded(topic))
            stamps_s = np.array([stamp_s(m) if m else np.nan for m in messages])
            pairs = zip(times_s(topic, stamps_s).tolist(), messages, strict=True)
            timed += [(time_s, m) for time_s, m in pairs if m and uav in (None, m.uav)]
    return sorted(timed, key=lambda pair: pair[0])


def _beams(topics: list[Topic], ending: str, uav: str) -> list[SentBeam]:
    """Each beam once: a repeat only renews it."""
    beams: dict[tuple[str, int], SentBeam] = {}
    for time_s, m in _messages(topics, BEAM, ending, uav):
        if 0 < len(m.weights_re) == len(m.weights_im) and (m.station, m.sequence) not in beams:
            weights = m.weights_re + 1j * m.weights_im
            if np.abs(weights).max() <= 2:
                beams[m.station, m.sequence] = SentBeam(time_s, m.station, m.sequence, weights)
    return list(beams.values())


def _true_poses(topics: list[Topic], uav: str) -> Any:
    for topic in topics:
        if topic.type == POSE and topic.name.endswith(f"/{uav}/true_pose"):
            track = local_track(topic)
            assert track.local_m is not None
            rows = np.c_[track.time_s, track.local_m]
            rows = rows[np.isfinite(rows).all(axis=1)]
            return rows[rows[:, 0].argsort()] if len(rows) > 1 else None
    return None
