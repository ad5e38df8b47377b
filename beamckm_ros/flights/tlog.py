"""MAVLink telemetry logs: frames, each after the ground station's own time stamp."""

import mmap
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from beamckm_ros.errors import InputError
from beamckm_ros.flights.track import Track, fixes_deg
from beamckm_ros.flights.wanted import Wanted

STAMP_BYTES = 8

# The header of GLOBAL_POSITION_INT, in MAVLink 1 and 2. Searching for it gets past any damage, and
# leaves alone the process-wide dialect that pymavlink's own file reader switches.
_HEADERS = (rb"\xfe\x1c...\x21", rb"\xfd[\x01-\x1c][\x00\x01]....\x21\x00\x00")


def read_track(path: Path, wanted: Wanted) -> Track:
    systems = defaultdict(list)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log:
        for stamp_us, m in _positions(log):
            systems[str(m.get_srcSystem())].append((stamp_us, m.lat, m.lon, m.alt, m.relative_alt))
    if not systems:
        raise InputError(
            "holds no MAVLink GLOBAL_POSITION_INT. Check that it is a telemetry log, and that the "
            "vehicle streams its position."
        )
    system = next(iter(systems)) if len(systems) == 1 else wanted.among(systems)
    stamp_us, lat, lon, alt_mm, above_home_mm = np.array(systems[system], float).T
    track = Track(f"GLOBAL_POSITION_INT of system {system}", stamp_us * 1e-6, uav=system)
    track.lat_lon_deg, track.height_m = fixes_deg(lat * 1e-7, lon * 1e-7), above_home_mm * 1e-3
    # Until home is set, `alt` repeats the height above it.
    homed = np.flatnonzero((alt_mm != above_home_mm) & np.isfinite(track.lat_lon_deg[:, 0]))
    if len(homed):
        next_homed = homed[np.searchsorted(homed, np.arange(len(lat))).clip(max=len(homed) - 1)]
        track.amsl_m = track.height_m + (alt_mm - above_home_mm)[next_homed] * 1e-3
    return track


def _positions(log: mmap.mmap) -> Iterator[tuple[int, Any]]:
    """Those whose checksum is right, in the file's order."""
    codec = mavlink.MAVLink(None)
    headers = (m for pattern in _HEADERS for m in re.finditer(pattern, log, re.DOTALL))
    for start, end in sorted(header.span() for header in headers):
        signed = log[start] == mavlink.PROTOCOL_MARKER_V2 and log[start + 2]
        end += log[start + 1] + 2 + (mavlink.MAVLINK_SIGNATURE_BLOCK_LEN if signed else 0)
        try:
            message = codec.decode(bytearray(log[start:end]))
        except mavlink.MAVError:
            continue
        if start >= STAMP_BYTES:
            yield int.from_bytes(log[start - STAMP_BYTES : start], "big"), message
