"""Placing a vehicle that knows its latitude, longitude and altitude."""

from beamckm_ros.control.decisions import Vector
from beamckm_ros.flights.frames import SiteFrame
from beamckm_ros.flights.live.source import Remark, unusable
from beamckm_ros.site.nodes import Uav
from beamckm_ros.site.schema import Origin

DOUBTFUL_HOME_M = 15.0  # off the site's ground: more than a GPS altitude is usually wrong
IMPOSSIBLE_HOME_M = 150.0  # taken for an altitude that is not above sea level at all


class Earth:
    def __init__(self, origin: Origin, uav: Uav) -> None:
        self._frame, self._ground_m = SiteFrame(origin), origin.alt_amsl_m
        by_home = uav.altitude == "auto" and not origin.knows_ground
        self._altitude = "home" if by_home else uav.altitude

    def place(
        self, lat_deg: float, lon_deg: float, amsl_m: float, above_home_m: float | None
    ) -> tuple[Vector, Remark | None]:
        """The position in the site's frame, and any doubt about its height."""
        check_fix(lat_deg, lon_deg)
        east_m, north_m, up_m = self._frame.from_geodetic((lat_deg, lon_deg, amsl_m)).tolist()
        up_m, remark = self._height_m(up_m, above_home_m)
        return (east_m, north_m, up_m), remark

    def _height_m(self, up_m: float, above_home_m: float | None) -> tuple[float, Remark | None]:
        if self._altitude == "home":
            if above_home_m is None:
                raise unusable(
                    "no height above home",
                    "has no height above home beside it. Set the site's `origin.alt_amsl_m` and "
                    "leave the UAV's `altitude` out, to go by sea level.",
                )
            return above_home_m, None
        if self._altitude == "sea_level" or above_home_m is None:
            return up_m, None
        if abs(home_m := up_m - above_home_m) < DOUBTFUL_HOME_M:
            return up_m, None
        by_sea_level = abs(home_m) < IMPOSSIBLE_HOME_M
        remark = Remark(
            "doubtful altitude datum",
            f"has its home {home_m + self._ground_m:.0f} m above sea level, but the site's ground "
            f"is at {self._ground_m:.0f} m; heights go by {'sea level' if by_sea_level else 'home'}"
            ". Correct `origin.alt_amsl_m`, or set the UAV's `altitude` to sea_level or home.",
        )
        return up_m if by_sea_level else above_home_m, remark


def check_fix(lat_deg: float, lon_deg: float) -> None:
    if lat_deg == lon_deg == 0 or not (abs(lat_deg) <= 90 and abs(lon_deg) <= 180):
        raise unusable("no position fix", f"gave {lat_deg}, {lon_deg}. Has the GPS a fix?")
