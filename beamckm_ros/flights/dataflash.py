"""ArduPilot's .bin logs.

Records are searched for, because pymavlink's reader ends at the first one that it does not know.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymavlink.DFReader import FORMAT_TO_STRUCT

from beamckm_ros.errors import InputError
from beamckm_ros.flights.px4 import FIX_3D
from beamckm_ros.flights.track import Track, best_track, fixes_deg
from beamckm_ros.flights.wanted import Wanted

HEAD, FORMAT_ID = b"\xa3\x95", b"\x80"

Columns = dict[str, NDArray[Any]]


def read_track(path: Path, _: Wanted) -> Track:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log:
        if log.find(HEAD + FORMAT_ID) < 0:
            raise InputError("is not an ArduPilot log. Download the .bin from the vehicle again.")
        track = best_track(_tracks(log))
    if track is None:
        raise InputError("holds no POS or GPS record. Turn on GPS in LOG_BITMASK, and fly again.")
    return track


def _tracks(log: mmap.mmap) -> Iterator[Track]:
    for name in ("POS", "GPS"):
        columns = _columns(log, name)
        clock = next((key for key in ("TimeUS", "T", "TimeMS") if key in columns), None)
        if not clock or not {"Lat", "Lng", "Alt"} <= columns.keys():
            continue
        if "I" in columns:  # of several receivers, the first
            columns = {key: values[columns["I"] == 0] for key, values in columns.items()}
        has_fix = columns["Status"] >= FIX_3D if "Status" in columns else True
        lat_lon_deg, amsl_m = fixes_deg(columns["Lat"], columns["Lng"], has_fix), columns["Alt"]
        time_s = columns[clock] * (1e-6 if clock == "TimeUS" else 1e-3)
        track = Track(name, time_s, lat_lon_deg=lat_lon_deg, amsl_m=amsl_m)
        if (above_m := columns.get("RelHomeAlt", columns.get("RelAlt"))) is not None:
            # Home moves at each arming, and so would heights that followed it.
            homes_m = (amsl_m - above_m)[np.isfinite(lat_lon_deg[:, 0] + amsl_m - above_m)]
            track.height_m = amsl_m - homes_m[0] if len(homes_m) else None
        yield track


def _columns(log: mmap.mmap, name: str) -> Columns:
    """The numbers in every whole record of this name, in their units."""
    declared = re.search(
        HEAD + FORMAT_ID + b"(.)(.)" + name.encode() + rb"\0(.{16})(.{64})", log, re.DOTALL
    )
    if not declared:
        return {}
    kinds, keys = (declared[n].partition(b"\0")[0].decode("latin-1") for n in (3, 4))
    if not kinds or not set(kinds) <= FORMAT_TO_STRUCT.keys():
        return {}
    layout = struct.Struct("<" + "".join(FORMAT_TO_STRUCT[kind][0] for kind in kinds))
    # Records have no checksum, so a real one is known by the next one, or padding, that follows.
    record = rb"(.{%d})(?=%b|\xa3?\Z|\xff{4}|\0*\Z)" % (layout.size, HEAD)
    bodies = re.findall(HEAD + re.escape(declared[1]) + record, log, re.DOTALL)
    values = zip(*map(layout.unpack, bodies), strict=True)
    return {
        key: np.array(column, float) * (FORMAT_TO_STRUCT[kind][1] or 1)
        for key, kind, column in zip(keys.split(","), kinds, values, strict=False)
        if FORMAT_TO_STRUCT[kind][2] is not str
    }
