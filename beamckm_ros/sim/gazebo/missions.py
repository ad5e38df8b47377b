"""Where each quadrotor is to be at each step: from the ground, and within what it can fly."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, cycle, islice, pairwise
from pathlib import Path

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.frames import Points
from beamckm_ros.sim.gazebo.pilot import MISSION_VERSION, STEP_S
from beamckm_ros.sim.scenario import Route
from beamckm_ros.site import Site

ACCELERATION_MPS2 = 3.0
CLIMB_MPS = 5.0
CLEARANCE_M = 8.0  # of a tour, above and beside the buildings
LOWEST_M = 1.0  # above whatever is below
TOUR_SPAN, TOUR_GAP_M = 0.3, 4.0  # of the area's side; between two UAVs' squares


def tour(site: Site, number: int) -> Route:
    """A square around the origin, as low as is clear. Each UAV's lies within the one before."""
    area = site.area
    half_m = TOUR_SPAN * area.size_m - TOUR_GAP_M * number
    corners_m = half_m * np.roll([(-1, -1), (1, -1), (1, 1), (-1, 1)], -number, axis=0)
    edges_m = np.linspace(corners_m, np.roll(corners_m, -1, axis=0), math.ceil(area.size_m))
    up_m = max(site.footprints.roof_m(edges_m, CLEARANCE_M).max() + CLEARANCE_M, area.min_up_m)
    if up_m > area.max_up_m or half_m < TOUR_GAP_M:
        raise InputError(
            f"A square tour of {site.name!r} for {site.uavs[number].id} does not fit between the "
            "buildings and the area's limits. Give a mission."
        )
    waypoints_m = tuple((east_m, north_m, float(up_m)) for east_m, north_m in corners_m.tolist())
    return Route(uav=site.uavs[number].id, waypoints_m=waypoints_m)


def along_route(site: Site, route: Route, duration_s: float) -> Points:
    """Round the loop, with a stop at each waypoint as a multirotor makes."""
    legs = (
        _leg(*ends_m, route.speed_mps) for ends_m in pairwise(cycle(np.array(route.waypoints_m)))
    )
    return _from_the_ground(site, route.uav, chain.from_iterable(legs), duration_s)


def along_flight(site: Site, uav: str, flight: Flight, duration_s: float) -> Points:
    """At the flight's own pace, and then hovering at its end."""
    track_m = flight.position_at(np.arange(0, duration_s, STEP_S))
    track_m[:, 2] = np.maximum(track_m[:, 2], LOWEST_M)
    return _from_the_ground(site, uav, track_m, duration_s)


def write_mission(path: Path, tracks_m: Mapping[str, Points]) -> None:
    tracks = {uav: track_m.round(3).tolist() for uav, track_m in tracks_m.items()}
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps({"version": MISSION_VERSION, "tracks_m": tracks}))


def _from_the_ground(site: Site, uav: str, points_m: Iterable[Points], duration_s: float) -> Points:
    steps, footprints = math.ceil(duration_s / STEP_S), site.footprints
    flown_m = np.array(list(islice(points_m, steps)))
    roof_m = footprints.roof_m(flown_m[:, :2], LOWEST_M)
    if len(hits := np.flatnonzero(roof_m > flown_m[:, 2])):
        east_m, north_m, up_m = flown_m[hits[0]]
        raise InputError(
            f"{uav} would fly into a building {roof_m[hits[0]]:.0f} m high, at east "
            f"{east_m:.0f} m, north {north_m:.0f} m and up {up_m:.0f} m. Change its mission."
        )
    start_m = np.r_[flown_m[0, :2], footprints.roof_m(flown_m[0, :2], 0.3)]
    return np.array([*_leg(start_m, flown_m[0], CLIMB_MPS), *flown_m])[: steps + 1]


def _leg(from_m: Points, to_m: Points, speed_mps: float) -> Iterator[Points]:
    """From rest to rest, in at least one step."""
    length_m = max(math.dist(from_m, to_m), 1e-6)
    speed_mps = min(speed_mps, math.sqrt(ACCELERATION_MPS2 * length_m))
    ramp_s = speed_mps / ACCELERATION_MPS2
    total_s = length_m / speed_mps + ramp_s
    for step in range(math.ceil(total_s / STEP_S)):
        time_s = step * STEP_S
        rising_s, falling_s = min(time_s, ramp_s), max(time_s - total_s + ramp_s, 0)
        along_m = ACCELERATION_MPS2 / 2 * (rising_s**2 - falling_s**2) + speed_mps * (
            time_s - rising_s
        )
        yield from_m + (to_m - from_m) * along_m / length_m
