"""Replaying a recorded or planned flight through the controller, beside its baselines."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from beamckm_ros.control.controller import Controller
from beamckm_ros.errors import InputError
from beamckm_ros.evaluation.baselines import Channel, Service
from beamckm_ros.evaluation.calibration import calibrate
from beamckm_ros.evaluation.closed_loop import fly
from beamckm_ros.evaluation.course import Course
from beamckm_ros.evaluation.metrics import station_changes, stations_visited
from beamckm_ros.evaluation.outcome import Outcome
from beamckm_ros.evaluation.rerun import agreement, on_air, rerun
from beamckm_ros.evaluation.stretches import stretches_of
from beamckm_ros.evaluation.truth import Truth
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.placing import check_near
from beamckm_ros.flights.track import Mask
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.sim.scenario import RSS_SIGMA_DB
from beamckm_ros.sim.world import SLOT_S
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav
from beamckm_ros.site.survey import buildings_summary, indoor_stations


@dataclass(frozen=True, eq=False)
class Replay:
    site: Site
    flight: Flight
    sigma_m: float
    course: Course

    @classmethod
    def prepare(cls, site: Site, flight: Flight) -> "Replay":
        """Refuses a flight that misses the site, before any map is built for it."""
        unlisted = site.uavs[0] if len(site.uavs) == 1 else Uav(id="uav")
        sigma_m = next((uav for uav in site.uavs if uav.id == flight.uav), unlisted).sigma_m
        course, area = Course.of(flight, sigma_m, site.controller.latency_s), site.area
        check_near(site, flight.position_m if len(course.time_s) < 2 else course.true_m, 0)
        replay = cls(site, flight, sigma_m, course)
        if len(replay.mapped_m) < 2:
            low_m, high_m = np.percentile(flight.position_m[:, 2], [0, 100])
            raise InputError(
                f"it flies {low_m:.0f} to {high_m:.0f} m above the ground for "
                f"{flight.time_s[-1]:.1f} s, and never within the map's {area.min_up_m:g} to "
                f"{area.max_up_m:g} m. Widen area.min_up_m and max_up_m, check origin.alt_amsl_m, "
                "or lift it with --move-to EAST,NORTH,UP."
            )
        return replay

    @property
    def mapped_m(self) -> Points:
        """The true positions that the site's map will cover."""
        area, true_m = self.site.area, self.course.true_m
        low_m = np.array([-area.size_m / 2] * 2 + [area.min_up_m]) - area.cell_m
        high_m = np.array([area.size_m / 2] * 2 + [area.max_up_m]) + area.cell_m
        return true_m[np.all((low_m <= true_m) & (true_m <= high_m), axis=1)]

    def run(self, channel_map: ChannelMap, truth: Truth) -> Outcome:
        site, whole, true_map = self.site, self.course, truth.channel_map or channel_map
        judged = channel_map.covers(whole.true_m) & true_map.covers(whole.true_m)
        if judged.sum() < 2:
            raise InputError(f"it never enters {truth.origin}. Use --trace in its place.")
        course = whole[judged]
        channel = Channel(site, true_map, course.true_m)
        services, live = self._as_flown(channel_map, channel, course)

        def simulated(policy: str) -> Service:
            controller = Controller(site.with_controller(policy=policy), channel_map)
            return fly(controller, channel, course, self.sigma_m, RSS_SIGMA_DB)

        link = services.pop("controller", None) or simulated(site.controller.policy)
        if truth.channel_map:
            other = "predictive" if site.controller.policy == "paper" else "paper"
            services[other] = simulated(other)
            services |= channel.baselines(course.reported_m, RSS_SIGMA_DB)
        indoors = site.footprints.roof_m(whole.true_m[:, :2]) > np.maximum(whole.true_m[:, 2], 0)
        return Outcome(
            site, channel_map.source, self.flight.uav, course.time_s, course.true_m,
            {"controller": link} | (services if truth.channel_map else {}), channel.oracle(),
            self._handovers(course, link), truth.channel_map is not None, whole.true_m,
            stretches_of("outside the map", whole.time_s, whole.true_m, ~judged)
            + stretches_of("inside a building", whole.time_s, whole.true_m, indoors),
            calibrate(site, channel_map, self.flight),
            self._facts(truth, judged) | {"live": live},
        )  # fmt: skip

    def _as_flown(
        self, channel_map: ChannelMap, channel: Channel, course: Course
    ) -> tuple[dict[str, Service], dict[str, Any] | None]:
        """The live controller's beams and, if it makes them again, this one's."""
        site, decided = self.site, self.flight.radio.decided if self.flight.radio else []
        sizes = {station.id: station.array.size for station in site.stations}
        if not decided or any(sizes.get(beam.station) != len(beam.weights) for beam in decided):
            return {}, None
        again = rerun(Controller(site, channel_map), site, self.flight, self.sigma_m)
        agreed = agreement(decided, again)
        runs = {"live": decided} | ({"controller": again} if agreed.reproduced else {})
        return {
            name: channel.served(on_air(beams, course.time_s, site.nodes.beam_lifetime_s))
            for name, beams in runs.items()
        }, asdict(agreed) | {"reproduced": agreed.reproduced}

    def _handovers(self, course: Course, link: Service) -> list[dict[str, Any]]:
        changes, names = station_changes(link), [station.id for station in self.site.stations]
        return [
            {
                "time_s": round(float(course.time_s[slot]), 1),
                "source": names[source],
                "target": names[link.station[slot]],
                "position_m": course.true_m[slot].round(1).tolist(),
            }
            for slot, source in zip(changes, stations_visited(link), strict=False)
        ]

    def _facts(self, truth: Truth, judged: Mask) -> dict[str, Any]:
        site, flight, notes = self.site, self.flight, list(self.flight.notes)
        heard = {reading.station for reading in flight.radio.readings} if flight.radio else set()
        if unknown := sorted(heard - {station.id for station in site.stations}):
            names = ", ".join(repr(name[:70]) for name in unknown[:10])
            notes.append(f"The RSS of {names} is left out: the site has no such station.")
        return {
            "duration_s": round(float(np.ptp(self.course.time_s)) + SLOT_S, 1),
            "judged_s": round(SLOT_S * int(judged.sum()), 1),
            "policy": site.controller.policy,
            "channel": truth.origin,
            "position_sigma_m": self.sigma_m,
            "rss_sigma_db": RSS_SIGMA_DB,
            "flight": {
                "file": flight.name,
                "source": flight.source,
                "planned": flight.planned,
                "has_true_poses": bool(flight.radio and flight.radio.true_poses is not None),
                "samples": len(flight.time_s),
                "dropped": flight.dropped,
            },
            "buildings": buildings_summary(site),
            "guessed_heights_pct": round(100 * site.footprints.guessed_share, 1),
            "notes": notes + indoor_stations(site),
        }
