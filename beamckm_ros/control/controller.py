"""The controller: a report in, a beam and perhaps a handover out."""

import math
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from beamckm_ros.control.association import Association
from beamckm_ros.control.decisions import Decision, Handover, Report, State
from beamckm_ros.control.fleet import Clusters, Load
from beamckm_ros.control.lookup import Floats, Radio
from beamckm_ros.control.motion import Motion
from beamckm_ros.control.paper import PaperPolicy
from beamckm_ros.control.policy import Link, Policy, Reading, Refine, Slot
from beamckm_ros.control.predictive import PredictivePolicy
from beamckm_ros.errors import InputError
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import point_at
from beamckm_ros.radio.hardware import nearest_beam
from beamckm_ros.radio.prior import free_space
from beamckm_ros.site import Site

MAX_UAVS = 10_000  # past this, the one that has been silent longest is forgotten
REMEMBERED_BEAMS = 64
FARTHEST_M = 1e7
CLOCK_RESTART_S = 1.0  # a report further in the past than this starts the track afresh
NEARER_BY = 1.25  # outside the map, another station takes over when it is this much nearer


@dataclass(slots=True)
class _Track:
    """All that is known about one UAV."""

    motion: Motion
    policy: Policy
    association: Association
    sequence: int = 0
    on_air: int = 0  # the sequence number of the beam that serves it
    beams: dict[int, tuple[Link, Slot]] = field(default_factory=dict)

    def number(self, link: Link, slot: Slot) -> int:
        self.sequence += 1
        self.beams[self.sequence] = link, slot
        self.beams.pop(self.sequence - REMEMBERED_BEAMS, None)
        return self.sequence


class Controller:
    """Serves any number of UAVs, whose reports share one clock. Not thread-safe."""

    def __init__(self, site: Site, channel_map: ChannelMap) -> None:
        channel_map.check_fits(site)
        self._site, self._settings = site, site.controller
        self._stations = {station.id: station for station in site.stations}
        self._radios = {
            name: Radio.of(station, channel_map.fields[name], site.noise_dbm)
            for name, station in self._stations.items()
        }
        self._volumes_m = {
            name: channel_map.fields[name].volume_m.tolist() for name in self._stations
        }
        self._refine: Refine = lambda link, _slot: link
        self._clusters, self._load = Clusters(site, channel_map), Load()
        self._tracks: OrderedDict[str, _Track] = OrderedDict()
        self._warm_up()
        if self._settings.sca == "unrolled":
            from beamckm_ros.control.unrolled import UnrolledSca  # loads torch

            self._refine = UnrolledSca(site).refine

    def step(self, report: Report) -> Decision:
        """Decide one slot for one UAV."""
        _check(report)
        track = self._track(report)
        motion = track.motion
        position_m = motion.position_m + self._settings.latency_s * motion.velocity_mps
        slot = Slot(motion.time_s, position_m, motion.velocity_mps, motion.sigma_m)
        return self._decide(report.uav, track, slot, self._reading(track, report), State.TRACKING)

    def coast(self, uav: str, time_s: float) -> Decision:
        """Decide a slot without a fresh pose. The beam widens as the silence grows."""
        if uav not in self._tracks:
            raise InputError(f"no report has come from {uav!r}; call `step` first")
        track = self._tracks[uav]
        time_s = max(time_s, track.motion.time_s)
        position_m, sigma_m = track.motion.guess(time_s)
        return self._decide(
            uav, track, Slot(time_s, position_m, np.zeros(3), sigma_m), None, State.STALE
        )

    def confirm(self, handover: Handover) -> bool:
        """The UAV has reached the target. False if the handover is no longer pending."""
        track = self._tracks.get(handover.uav)
        if track is None or not track.association.complete(handover):
            return False
        track.on_air = handover.sequence
        self._load.place(handover.uav, handover.station, track.motion.time_s)
        return True

    def reject(self, handover: Handover) -> bool:
        """The handover failed: the source serves on, and the target is left alone for a while."""
        track = self._tracks.get(handover.uav)
        return track is not None and track.association.fail(handover)

    def forget(self, uav: str) -> None:
        """The UAV has left."""
        self._tracks.pop(uav, None)
        self._load.remove(uav)

    def _decide(
        self, uav: str, track: _Track, slot: Slot, reading: Reading | None, state: State
    ) -> Decision:
        association, time_s = track.association, slot.time_s
        association.advance(time_s)
        names = [n for n in self._clusters.around(slot.position_m) if not association.barred(n)]
        if association.station and association.station not in names:
            names.append(association.station)
        shares = {
            name: self._load.share(uav, name, time_s)
            for name in names
            if self._mapped(name, slot.position_m)
        }
        if shares and (association.station is None or association.station in shares):
            link, target = track.policy.decide(slot, reading, association.station, shares)
        else:
            link, target = self._point(slot.position_m, association.station, names)
            if shares:  # only the serving station's map has ended
                target = track.policy.decide(slot, None, None, shares)[0]
            state = State.OUTSIDE if state is State.TRACKING else state

        association.station, track.on_air = link.station, track.number(link, slot)
        handover = None
        if target and association.may_leave():
            association.pending = handover = Handover(
                uav, link.station, target.station, target.weights.copy(),
                track.number(target, slot), time_s + self._settings.handover_timeout_s,
            )  # fmt: skip
        # A UAV counts where it is heading, or a whole flock would leave for the same empty station.
        self._load.place(uav, (association.pending or link).station, time_s)
        rss_dbm = self._site.noise_dbm + 10 * math.log10(link.snr + 1e-9)
        return Decision(
            uav, link.station, link.weights.copy(), track.on_air, rss_dbm, state, handover
        )

    def _track(self, report: Report) -> _Track:
        track = self._tracks.get(report.uav)
        if track is None:
            association = Association(self._settings.least_dwell_s)
            track = self._tracks[report.uav] = _Track(Motion(report), self._policy(), association)
            if len(self._tracks) > MAX_UAVS:
                self.forget(next(iter(self._tracks)))
        elif not -CLOCK_RESTART_S < report.time_s - track.motion.time_s < 0:  # else merely late
            track.motion.update(report)
        self._tracks.move_to_end(report.uav)
        return track

    def _policy(self) -> Policy:
        if self._settings.policy == "paper":
            return PaperPolicy(self._radios, self._settings, self._refine)
        return PredictivePolicy(self._radios, self._refine)

    def _reading(self, track: _Track, report: Report) -> Reading | None:
        """The report's RSS, credited to the beam that it measured, if it is believable."""
        sequence = track.on_air if report.rss_sequence is None else report.rss_sequence
        if report.rss_dbm is None or sequence not in track.beams:
            return None
        link, then = track.beams[sequence]
        if (
            not self._site.noise_dbm - 30
            < report.rss_dbm
            < self._stations[link.station].power_dbm - 30
        ):
            return None
        position_m = track.motion.position_m if sequence == track.on_air else then.position_m
        if not self._mapped(link.station, position_m):
            return None
        return Reading(link, position_m, float(report.rss_dbm) - self._site.noise_dbm)

    def _mapped(self, station: str, position_m: Floats) -> bool:
        east, north, up = position_m.tolist()
        (west, south, bottom), (far_east, far_north, top) = self._volumes_m[station]
        return bool(
            west <= east <= far_east and south <= north <= far_north and bottom <= up <= top
        )

    def _point(
        self, position_m: Floats, serving: str | None, names: list[str]
    ) -> tuple[Link, Link | None]:
        """Outside the map: the nearest station, straight at the UAV."""

        def pointed(name: str) -> Link:
            station = self._stations[name]
            gain = free_space(station, self._site.carrier_hz, position_m)[0, 0] * station.array.size
            snr = float(gain) * 10 ** (self._radios[name].budget_db / 10)
            return Link(name, nearest_beam(station, point_at(station, position_m)), snr)

        best = max(map(pointed, names), key=lambda link: link.snr)
        link = pointed(serving) if serving else best
        return link, best if best.snr > NEARER_BY**2 * link.snr else None

    def _warm_up(self) -> None:
        """Compile now, so that no UAV waits for it."""
        low_m, high_m = np.array(self._volumes_m[self._site.stations[0].id])
        for time_s, (east, north, up) in enumerate([(low_m + high_m) / 2] * 2 + [2 * high_m]):
            self.step(Report("", time_s, (east, north, up), rss_dbm=self._site.noise_dbm))
        self.forget("")


def _check(report: Report) -> None:
    try:
        (east, north, up), velocity_mps = report.position_m, report.velocity_mps
        speed_mps = 0.0 if velocity_mps is None else math.dist(velocity_mps, (0, 0, 0))
        sane = math.hypot(east, north, up, speed_mps) < FARTHEST_M and math.isfinite(report.time_s)
        sane = sane and 0 <= report.sigma_m < FARTHEST_M
    except (TypeError, ValueError):
        sane = False
    if not sane:
        raise InputError(
            f"{report} needs a finite time_s and sigma_m, and three finite numbers in position_m "
            "and in velocity_mps"
        )
