"""The `px4` source: `VehicleLocalPosition` over uXRCE-DDS."""

from collections.abc import Iterable
from typing import Any

from beamckm_ros.flights.frames import local_to_geodetic, ned_to_enu
from beamckm_ros.flights.live.earth import Earth, check_fix
from beamckm_ros.flights.live.fields import under
from beamckm_ros.flights.live.local import shifted_m
from beamckm_ros.flights.live.px4_layout import decode
from beamckm_ros.flights.live.source import Fix, Inputs, Remark, Subscription, unusable
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

TOPIC = "fmu/out/vehicle_local_position"


def px4_inputs(site: Site, uav: Uav) -> Inputs:
    names = under(uav.namespace or "/", TOPIC, f"{TOPIC}_v1")
    read = _Positions(site, uav).read
    return (Subscription(names, "px4_msgs/msg/VehicleLocalPosition", read, raw=True),)


class _Positions:
    def __init__(self, site: Site, uav: Uav) -> None:
        self._earth, self._uav = Earth(site.origin, uav), uav
        self._resets: tuple[int, int] | None = None

    def read(self, data: bytes) -> Fix:
        m = decode(data)
        if not (m["xy_valid"] and m["z_valid"]):
            raise unusable("estimate not valid", "is flagged invalid. Has the estimator a fix?")
        position_m, remark = self._place(m)
        before, self._resets = self._resets, (m["xy_reset_counter"], m["z_reset_counter"])
        if before not in (None, self._resets):
            remark = Remark("estimator reset", "has moved its estimate; the beam follows.")
        # Zero rather than unknown, or the controller would take a reset for a velocity.
        level_mps = (m["vx"], m["vy"]) if m["v_xy_valid"] else (0, 0)
        velocity_mps = ned_to_enu((*level_mps, m["vz"] if m["v_z_valid"] else 0))
        stamp_s = int(m["timestamp"]) / 1e6
        return Fix.checked(stamp_s, position_m, velocity_mps, (m["eph"], m["epv"]), remark)

    def _place(self, m: Any) -> tuple[Iterable[float], Remark | None]:
        local_m = ned_to_enu((m["x"], m["y"], m["z"]))
        if self._uav.offset_m:
            return shifted_m(self._uav, local_m), None
        if not (m["xy_global"] and m["z_global"]):
            raise unusable(
                "no global reference",
                "does not say where on Earth its origin is. Without GPS, set the UAV's `offset_m`.",
            )
        reference = (float(m["ref_lat"]), float(m["ref_lon"]), float(m["ref_alt"]))
        check_fix(*reference[:2])
        lat_deg, lon_deg, amsl_m = local_to_geodetic(local_m, reference, "sphere").tolist()
        return self._earth.place(lat_deg, lon_deg, amsl_m, local_m[2])
