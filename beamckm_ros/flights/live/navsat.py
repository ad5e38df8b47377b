"""The `mavros` and `ardupilot` sources: a `NavSatFix`, with velocity and height beside it.

Both stacks also publish a local pose, but its origin comes only in `geographic_msgs`, which MAVROS
releases fill in different ways. These topics need no package beyond the common ones.
"""

from collections.abc import Callable
from typing import Any

from beamckm_ros.flights.frames import geoid_height_m
from beamckm_ros.flights.live.earth import Earth, check_fix
from beamckm_ros.flights.live.fields import sigmas_m, stamp_s, under, xyz
from beamckm_ros.flights.live.source import Fix, Inputs, Read, Subscription, unusable
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

NO_FIX = -1
FRESH_FOR_S = 1.0
NAVSAT, TWIST = "sensor_msgs/msg/NavSatFix", "geometry_msgs/msg/TwistStamped"


def mavros_inputs(site: Site, uav: Uav) -> Inputs:
    root, fixes = uav.namespace or "/mavros", _Fixes(site, uav, above_ellipsoid=True)
    height = fixes.keep("height", lambda message: message.data)
    return (
        Subscription(under(root, "global_position/global"), NAVSAT, fixes.read),
        Subscription(under(root, "global_position/rel_alt"), "std_msgs/msg/Float64", height),
        Subscription(under(root, "local_position/velocity_local"), TWIST, fixes.keep_velocity),
    )


def ardupilot_inputs(site: Site, uav: Uav) -> Inputs:
    root, fixes = uav.namespace or "/ap", _Fixes(site, uav, above_ellipsoid=False)
    height = fixes.keep("height", lambda message: message.pose.position.z)
    return (
        Subscription(under(root, "navsat", "navsat/navsat0"), NAVSAT, fixes.read),
        Subscription(under(root, "pose/filtered"), "geometry_msgs/msg/PoseStamped", height),
        Subscription(under(root, "twist/filtered"), TWIST, fixes.keep_velocity),
    )


class _Fixes:
    def __init__(self, site: Site, uav: Uav, above_ellipsoid: bool) -> None:
        self._earth, self._above_ellipsoid = Earth(site.origin, uav), above_ellipsoid
        self._beside: dict[str, Any] = {}
        self._first_used_s: dict[str, float] = {}  # not every topic has a stamp of its own
        self.keep_velocity = self.keep("velocity", lambda message: xyz(message.twist.linear))

    def keep(self, name: str, value_of: Callable[[Any], Any]) -> Read:
        def read(message: Any) -> None:
            self._beside[name] = value_of(message)
            self._first_used_s.pop(name, None)

        return read

    def read(self, message: Any) -> Fix:
        if message.status.status == NO_FIX:
            raise unusable("no position fix", "says that the GPS has no fix.")
        time_s, lat_deg, lon_deg = stamp_s(message), message.latitude, message.longitude
        check_fix(lat_deg, lon_deg)
        geoid_m = float(geoid_height_m(lat_deg, lon_deg)) if self._above_ellipsoid else 0
        position_m, remark = self._earth.place(
            lat_deg, lon_deg, message.altitude - geoid_m, self._fresh("height", time_s)
        )
        variances_m2 = message.position_covariance[::4] if message.position_covariance_type else ()
        velocity_mps = self._fresh("velocity", time_s)
        return Fix.checked(time_s, position_m, velocity_mps, sigmas_m(variances_m2), remark)

    def _fresh(self, name: str, time_s: float) -> Any:
        age_s = time_s - self._first_used_s.setdefault(name, time_s)
        return self._beside.get(name) if abs(age_s) < FRESH_FOR_S else None
