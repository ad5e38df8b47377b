"""PX4's `VehicleLocalPosition`, read from its bytes.

The message has changed between releases under one name, and a subscriber whose `px4_msgs` is of
another release than the firmware would read garbage. Each layout has a size of its own.
"""

from typing import Any

import numpy as np

from beamckm_ros.flights.live.source import unusable

CDR_HEADER = b"\x00\x01\x00\x00"  # little-endian

_START = (
    "timestamp:u8 timestamp_sample:u8 xy_valid:? z_valid:? v_xy_valid:? v_z_valid:? x y z "
    "delta_xy:2f4 xy_reset_counter:u1 delta_z z_reset_counter:u1 vx vy vz z_deriv delta_vxy:2f4 "
    "vxy_reset_counter:u1 delta_vz vz_reset_counter:u1 ax ay az heading"
)
_HEADING = "delta_heading heading_reset_counter:u1 heading_good_for_control:?"
_NEW_HEADING = f"heading_var unaided_heading {_HEADING} tilt_var"
_ORIGIN = "xy_global:? z_global:? ref_timestamp:u8 ref_lat:f8 ref_lon:f8 ref_alt"
_BOTTOM = "dist_bottom dist_bottom_valid:?"
_NEW_BOTTOM = (
    "dist_bottom_valid:? dist_bottom dist_bottom_var delta_dist_bottom dist_bottom_reset_counter:u1"
)
_ERRORS = "dist_bottom_sensor_bitfield:u1 eph epv evh evv dead_reckoning:? vxy_max vz_max hagl_min"


def _layout(*parts: str) -> np.dtype[Any]:
    """A field without a type is a float32. CDR aligns as C does."""
    fields = (field.partition(":") for field in " ".join(parts).split())
    return np.dtype([(name, kind or "f4") for name, _, kind in fields], align=True)


LAYOUTS = {
    "1.14": _layout(_START, _HEADING, _ORIGIN, _BOTTOM, _ERRORS, "hagl_max"),
    "1.15": _layout(_START, _NEW_HEADING, _ORIGIN, _BOTTOM, _ERRORS, "hagl_max"),
    "1.16": _layout(_START, _NEW_HEADING, _ORIGIN, _NEW_BOTTOM, _ERRORS, "hagl_max_z hagl_max_xy"),
}
_BY_SIZE = {layout.itemsize: layout for layout in LAYOUTS.values()}


def decode(data: bytes) -> Any:
    """A record with the message's fields."""
    body = data[len(CDR_HEADER) :]
    body += bytes(-len(body) % 8)  # C pads the end too
    if data[:2] != CDR_HEADER[:2] or len(body) not in _BY_SIZE:
        raise unusable(
            "unknown PX4 release", f"has {len(data)} bytes, unlike that of PX4 1.14 to 1.17."
        )
    return np.frombuffer(body, _BY_SIZE[len(body)])[0]
