"""Putting a track in one frame: a site's, or that of its own first sample."""

from collections.abc import Sequence

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.flights.frames import Points, SiteFrame
from beamckm_ros.flights.live.earth import DOUBTFUL_HOME_M, IMPOSSIBLE_HOME_M
from beamckm_ros.flights.track import Floats, Track
from beamckm_ros.site import Site
from beamckm_ros.site.loading import numbers
from beamckm_ros.site.nodes import Uav
from beamckm_ros.site.schema import Origin

MOVE_IT = "Move it into the site with --move-to EAST,NORTH (or move_to=)"


def parse_move_to(text: str) -> list[float] | None:
    form = "EAST,NORTH or EAST,NORTH,UP in the site's metres, such as 0,0"
    return numbers("--move-to", text, form, 2, 3) if text else None


def own_frame_m(track: Track) -> Points:
    """East and north of any place nearby, and up from the take-off if the file knows it."""
    if track.local_m is not None:
        return track.local_m
    assert track.lat_lon_deg is not None
    fixes = track.lat_lon_deg[np.isfinite(track.lat_lon_deg).all(axis=1)]
    # Amid the flight, so that one wild fix at the start does not turn north.
    lat, lon = fixes[len(fixes) // 2] if len(fixes) else (0, 0)
    up_m = track.amsl_m if track.height_m is None else track.height_m
    return SiteFrame(Origin(lat=lat, lon=lon)).from_geodetic(np.c_[track.lat_lon_deg, up_m])


def moved_m(track: Track, own_m: Points, to_m: Sequence[float]) -> tuple[Points, str]:
    """The first sample over (east, north), and the take-off at `up`, or on the ground."""
    east_m, north_m, up_m = (*to_m, 0.0)[:3]
    has_ground = track.local_m is not None or track.height_m is not None
    shift_m = np.array([east_m, north_m, up_m]) - own_m[0] * (1, 1, not has_ground)
    return own_m + shift_m, (
        f"Moved to start at east {east_m:g} m, north {north_m:g} m, with its "
        f"{'take-off' if has_ground else 'first sample'} {up_m:g} m above the ground."
    )


def site_frame_m(track: Track, site: Site, uav: Uav | None) -> tuple[Points, list[str]]:
    """Where it was flown, and what had to be assumed about its heights."""
    if uav and uav.offset_m and track.local_m is not None and not _converted(track, uav):
        return track.local_m + uav.offset_m, []
    if track.in_site_frame:
        return own_frame_m(track), []
    if track.lat_lon_deg is None or not track.is_located:
        raise InputError(f"{track.source} has no latitude and longitude. {MOVE_IT}.")
    if track.doubt:
        raise InputError(track.doubt)
    amsl_m, notes = _amsl_m(track, site.origin, uav.altitude if uav else "auto")
    return SiteFrame(site.origin).from_geodetic(np.c_[track.lat_lon_deg, amsl_m]), notes


def _converted(track: Track, uav: Uav) -> bool:
    return track.source.endswith((f"/{uav.id}/pose", f"/{uav.id}/fix"))


def _amsl_m(track: Track, origin: Origin, datum: str) -> tuple[Floats, list[str]]:
    """By the rules of the live sources: sea level if it is known and believable, else take-off."""
    by_sea_level = datum == "sea_level" or (datum == "auto" and origin.knows_ground)
    notes = ["Its heights are from its take-off, which is taken to be on the site's ground."]
    if track.amsl_m is not None and by_sea_level:
        off_m = _take_off_amsl_m(track) - origin.alt_amsl_m
        if datum != "auto" or not abs(off_m) >= DOUBTFUL_HOME_M:
            return track.amsl_m, []
        doubt = (
            f"It took off {off_m + origin.alt_amsl_m:.0f} m above sea level, but the site's ground "
            f"is at {origin.alt_amsl_m:.0f} m. Check origin.alt_amsl_m."
        )
        if abs(off_m) < IMPOSSIBLE_HOME_M:
            return track.amsl_m, [f"{doubt} Its heights go by sea level."]
        notes.insert(0, doubt)
    if track.height_m is None:
        raise InputError(
            "its altitudes are only above sea level, and the site does not go by that. Set "
            "origin.alt_amsl_m to the height of the ground."
        )
    return track.height_m + origin.alt_amsl_m, notes


def _take_off_amsl_m(track: Track) -> float:
    if track.amsl_m is None or track.height_m is None or track.lat_lon_deg is None:
        return np.nan
    grounds_m: Floats = (track.amsl_m - track.height_m)[np.isfinite(track.lat_lon_deg[:, 0])]
    return float(np.nanmedian(grounds_m)) if np.isfinite(grounds_m).any() else np.nan


def check_near(site: Site, position_m: Points, within_m: float) -> None:
    """Refuse a flight that never comes this near to the site's area."""
    beyond_m = np.maximum(np.abs(position_m[:, :2]) - site.area.size_m / 2, 0)
    if (distance_m := np.linalg.norm(beyond_m, axis=1).min()) > within_m:
        far = f"{distance_m / 1000:,.1f} km" if distance_m >= 1000 else f"{distance_m:.0f} m"
        raise InputError(
            f"the flight is {far} outside the site {site.name!r}. {MOVE_IT}, or check `origin`."
        )
