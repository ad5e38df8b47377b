"""What a position says about the frame and the datum that it came in."""

import math

from beamckm_ros.control.decisions import Vector
from beamckm_ros.flights.live.source import Remark
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import SOURCES_OF_KEY, Uav

UNDERGROUND_M = 10.0
ASTRAY_M = 1000.0  # beyond the area's edge


def misplacement(site: Site, uav: Uav, position_m: Vector) -> Remark | None:
    """Why this is more likely a wrong setting than a place where the UAV is, if it is."""
    east_m, north_m, up_m = position_m
    by_gps = uav.source in SOURCES_OF_KEY["altitude"] and not uav.offset_m
    if max(abs(east_m), abs(north_m)) > site.area.size_m / 2 + ASTRAY_M:
        remedy = (
            "Check the site's `origin`: are lat and lon swapped, or is the vehicle elsewhere?"
            if by_gps
            else "Its frame has another origin; set the UAV's `offset_m`."
        )
        distance_km = math.hypot(east_m, north_m) / 1000
        return Remark(
            "pose far from the site", f"is {distance_km:.1f} km from the origin. {remedy}"
        )
    if up_m < -UNDERGROUND_M:
        remedy = (
            "Check `origin.alt_amsl_m`, or set the UAV's `altitude` to home."
            if by_gps
            else "It looks like north, east, down; the site's frame is east, north, up."
        )
        return Remark("pose under the ground", f"is {-up_m:.0f} m under the ground. {remedy}")
    ground_m, top_m = site.origin.alt_amsl_m, site.area.max_up_m + UNDERGROUND_M
    if not by_gps and top_m < ground_m - UNDERGROUND_M < up_m < ground_m + top_m:
        return Remark(
            "doubtful altitude datum",
            f"is {up_m:.0f} m up, which would fit the area if that is above sea level. If so, set "
            f"the UAV's `offset_m` to [0, 0, {-ground_m:g}].",
        )
    return None
