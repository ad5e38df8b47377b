"""One vehicle's track, from whichever of its topics say most."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from beamckm_ros.flights import px4
from beamckm_ros.flights.bags.contents import Topic
from beamckm_ros.flights.bags.messages import decoded, px4_records, times_s
from beamckm_ros.flights.cleaning import steps_back
from beamckm_ros.flights.frames import geoid_height_m, local_to_geodetic
from beamckm_ros.flights.live.fields import stamp_s, xyz
from beamckm_ros.flights.track import Floats, Mask, Track, fixes_deg

POSE, ODOMETRY = "geometry_msgs/msg/PoseStamped", "nav_msgs/msg/Odometry"
NAVSAT, GEOPOSE = "sensor_msgs/msg/NavSatFix", "geographic_msgs/msg/GeoPoseStamped"
ORIGIN = "geographic_msgs/msg/GeoPointStamped"
PX4_READERS: dict[str, px4.Reader] = {
    "px4_msgs/msg/VehicleLocalPosition": px4.local_position,
    "px4_msgs/msg/VehicleGlobalPosition": px4.global_position,
    "px4_msgs/msg/VehicleOdometry": px4.odometry,
}
POSITION_TYPES = (*PX4_READERS, GEOPOSE, NAVSAT, POSE, ODOMETRY)  # best first

# MAVROS and ArduPilot call their frame `map` too, but start it wherever the vehicle did.
_OWN_ORIGIN = re.compile(r"/(mavros|ap|local_position|global_position)/|/pose/filtered$")
_ARDUPILOT = re.compile(r"(^|/)ap/")
_SITE_FRAMES = ("", "map", "world")
_NOWHERE = (np.nan,) * 3


def tracks_of(topics: list[Topic], origins: list[Topic]) -> Iterator[Track]:
    """Best first, and decoded only when asked for."""
    topics = sorted(topics, key=lambda t: (POSITION_TYPES.index(t.type), "/raw/" in t.name, t.name))
    local = [topic for topic in topics if topic.type in (POSE, ODOMETRY)]
    own = [topic for topic in local if _OWN_ORIGIN.search(topic.name)]
    converted = [topic for topic in local if topic not in own and topic.name.endswith("/pose")]
    for topic in dict.fromkeys(converted + topics):
        if topic.type in PX4_READERS:
            time_s, records = px4_records(topic)
            fields = {name: records[name] for name in records.dtype.names or ()}
            yield PX4_READERS[topic.type](topic.name, time_s, fields)
        elif topic in local:
            track = local_track(topic)
            yield _from_origin(track, origins[0]) if origins and topic in own else track
        else:
            yield _global_track(topic, local_track(own[0]) if own else None)


def local_track(topic: Topic) -> Track:
    frames = set()

    def position_m(message: Any) -> Any:
        frames.add(message.header.frame_id)
        return xyz((message.pose if topic.type == POSE else message.pose.pose).position)

    time_s, local_m, loops = _points(topic, position_m)
    in_site_frame = frames <= set(_SITE_FRAMES) and not _OWN_ORIGIN.search(topic.name)
    return Track(topic.name, time_s, local_m, in_site_frame=in_site_frame, resets=loops)


def _global_track(topic: Topic, local: Track | None) -> Track:
    def place(message: Any) -> Any:
        if topic.type == GEOPOSE:
            return _geodetic(message.pose.position)
        return _geodetic(message) if message.status.status >= 0 else _NOWHERE

    time_s, points, loops = _points(topic, place)
    lat_lon_deg, amsl_m = fixes_deg(points[:, 0], points[:, 1]), points[:, 2]
    # A NavSatFix is above the ellipsoid, except from ArduPilot.
    if topic.type == NAVSAT and not _ARDUPILOT.search(topic.name):
        amsl_m = amsl_m - geoid_height_m(*np.nan_to_num(lat_lon_deg).T)
    track = Track(topic.name, time_s, lat_lon_deg=lat_lon_deg, amsl_m=amsl_m, resets=loops)
    if local and local.local_m is not None and (known := np.isfinite(local.local_m[:, 2])).any():
        above_m = np.interp(time_s, local.time_s[known], local.local_m[known, 2])
        homes_m = (amsl_m - above_m)[np.isfinite(lat_lon_deg[:, 0] + amsl_m)]
        track.height_m = amsl_m - np.median(homes_m) if len(homes_m) else None
    return track


def _from_origin(track: Track, origin: Topic) -> Track:
    """Some MAVROS releases put Earth-centred metres in the origin; those are passed over."""
    _, points, _ = _points(origin, lambda message: _geodetic(message.position))
    points = points[np.isfinite(fixes_deg(points[:, 0], points[:, 1])[:, 0])]
    if len(points) and track.local_m is not None:
        lat, lon, altitude_m = points[-1]
        if not _ARDUPILOT.search(origin.name):
            altitude_m -= geoid_height_m(lat, lon)
        placed = local_to_geodetic(track.local_m, (lat, lon, altitude_m))
        track.lat_lon_deg, track.amsl_m = placed[:, :2], placed[:, 2]
        track.height_m = track.local_m[:, 2]
    return track


def _geodetic(point: Any) -> tuple[float, float, float]:
    return point.latitude, point.longitude, point.altitude


def _points(topic: Topic, point_of: Callable[[Any], Any]) -> tuple[Floats, Floats, Mask]:
    """Times, points, and where the stamps start again."""
    rows = np.array(
        [(stamp_s(m), *point_of(m)) if m else (np.nan, *_NOWHERE) for m in decoded(topic)], float
    )
    return times_s(topic, rows[:, 0]), rows[:, 1:], steps_back(rows[:, 0])
