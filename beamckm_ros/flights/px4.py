"""Tracks from PX4's messages, whose fields are the same in a log and in a bag."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.flights.frames import local_to_geodetic, ned_to_enu
from beamckm_ros.flights.track import Floats, Track, changes, fixes_deg

Fields = Mapping[str, NDArray[Any]]
Reader = Callable[[str, Floats, Fields], Track]  # (source, times, fields)

FIX_3D = 3


def local_position(source: str, time_s: Floats, fields: Fields) -> Track:
    valid = (fields["xy_valid"] != 0) & (fields["z_valid"] != 0)
    enu_m = ned_to_enu(np.c_[fields["x"], fields["y"], fields["z"]])
    enu_m[~valid] = np.nan
    origins = fixes_deg(fields["ref_lat"], fields["ref_lon"], valid & (fields["xy_global"] != 0))
    placed, lat_lon_deg = np.flatnonzero(np.isfinite(origins[:, 0])), np.full_like(origins, np.nan)
    runs = np.split(placed, np.flatnonzero(changes(origins[placed]))) if len(placed) else []
    for run in runs:
        lat, lon = origins[run[0]]
        lat_lon_deg[run] = local_to_geodetic(enu_m[run], (lat, lon, 0), "sphere")[:, :2]
    amsl_m = np.where(fields["z_global"] != 0, fields["ref_alt"] + enu_m[:, 2], np.nan)
    counters = [fields[key] for key in ("xy_reset_counter", "z_reset_counter") if key in fields]
    return Track(
        source,
        time_s,
        local_m=enu_m if len(runs) < 2 else None,  # metres from an origin that moves mean nothing
        lat_lon_deg=lat_lon_deg,
        amsl_m=amsl_m if np.isfinite(amsl_m).any() else None,
        height_m=enu_m[:, 2],
        resets=changes(*counters) if counters else None,
    )


def global_position(source: str, time_s: Floats, fields: Fields) -> Track:
    valid = np.all([fields.get(key, 1 + 0 * time_s) for key in ("lat_lon_valid", "alt_valid")], 0)
    lat_lon_deg = fixes_deg(fields["lat"], fields["lon"], valid)
    return Track(source, time_s, lat_lon_deg=lat_lon_deg, amsl_m=fields["alt"].astype(float))


def gps(source: str, time_s: Floats, fields: Fields) -> Track:
    if "latitude_deg" in fields:  # from 1.15
        lat, lon, amsl_m = (fields[k] for k in ("latitude_deg", "longitude_deg", "altitude_msl_m"))
    else:
        lat, lon, amsl_m = fields["lat"] * 1e-7, fields["lon"] * 1e-7, fields["alt"] * 1e-3
    lat_lon_deg = fixes_deg(lat, lon, fields["fix_type"] >= FIX_3D)
    return Track(source, time_s, lat_lon_deg=lat_lon_deg, amsl_m=amsl_m)


def odometry(source: str, time_s: Floats, fields: Fields) -> Track:
    ned_m = fields["position"]
    return Track(source, time_s, ned_to_enu(ned_m), resets=changes(fields["reset_counter"]))
