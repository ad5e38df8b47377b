"""What a reader finds in a file, before it is cleaned or placed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.radio_log import RadioLog

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(eq=False)
class Track:
    """One vehicle's samples in the file's order. An invalid one is NaN."""

    source: str  # the topic, message or columns
    time_s: Floats
    local_m: Points | None = None  # east, north and up from the vehicle's own origin
    lat_lon_deg: Floats | None = None
    amsl_m: Floats | None = None
    height_m: Floats | None = None  # above the place of take-off
    in_site_frame: bool = False  # whether that origin is the site's
    resets: Mask | None = None  # where the estimator says that it has jumped
    planned: bool = False
    doubt: str = ""  # why its altitudes cannot be put in a site
    uav: str = ""
    radio: RadioLog | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_located(self) -> bool:
        return self.in_site_frame or _any_finite(self.lat_lon_deg)


def _any_finite(points: Floats | None) -> bool:
    return points is not None and bool(np.isfinite(points).all(axis=1).any())


def fixes_deg(lat_deg: NDArray[Any], lon_deg: NDArray[Any], valid: Mask | bool = True) -> Floats:
    """[n, (lat, lon)], with NaN for 0, 0, which receivers give before their first fix."""
    real = (np.abs(lat_deg) <= 90) & (np.abs(lon_deg) <= 180) & ((lat_deg != 0) | (lon_deg != 0))
    return np.where((real & valid)[:, None], np.c_[lat_deg, lon_deg].astype(float), np.nan)


def changes(*counters: NDArray[Any]) -> Mask:
    """Where any of them differs from the sample before."""
    values = np.column_stack(counters)
    return np.r_[False, (values[1:] != values[:-1]).any(axis=1)][: len(values)]


def best_track(tracks: Iterable[Track]) -> Track | None:
    """The first that has a place on Earth; else the first with a valid sample; else the first."""
    seen = []
    for track in tracks:
        if track.is_located:
            return track
        seen.append(track)
    return max(seen, key=lambda track: _any_finite(track.local_m), default=None)
