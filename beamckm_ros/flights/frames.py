"""From each flight stack's frame to a site's. Live sources and recorded flights both use these.

Arrays are [..., 3], so one call converts a sample or a whole log.
"""

from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import pyproj
from numpy.typing import ArrayLike, NDArray
from transforms3d.quaternions import quat2mat

from beamckm_ros.site.frames import LocalFrame
from beamckm_ros.site.schema import Origin
from beamckm_ros.tensorfile import read_tensors

Points = NDArray[np.float64]
Earth = Literal["sphere", "ellipsoid"]  # PX4 measures on the first, and everyone else on WGS 84

PX4_EARTH_RADIUS_M = 6_371_000
GEOID_FILE = Path(__file__).with_name("egm96.safetensors")


def ned_to_enu(north_east_down: ArrayLike) -> Points:
    return np.asarray(north_east_down, float)[..., [1, 0, 2]] * (1, 1, -1)


def body_to_world(vector: ArrayLike, attitude_wxyz: ArrayLike) -> Points:
    """One vector. The quaternion may have any length."""
    return quat2mat(np.asarray(attitude_wxyz, float)) @ np.asarray(vector, float)


@lru_cache
def _geoid_m() -> Points:
    return read_tensors(GEOID_FILE, "geoid")[0]["heights_cm"] / 100


def geoid_height_m(lat_deg: ArrayLike, lon_deg: ArrayLike) -> Points:
    """Sea level above the WGS 84 ellipsoid, by EGM96 as in MAVROS; to 0.13 m rms, 4 m at worst."""
    from scipy.ndimage import map_coordinates

    cells = 2 * np.array([np.add(lat_deg, 90), np.add(lon_deg, 180)], float)
    return map_coordinates(_geoid_m(), cells[..., None], order=1)[..., 0]


@lru_cache(maxsize=64)
def _around(lat_deg: float, lon_deg: float, earth: Earth) -> pyproj.Proj:
    shape = {"R": PX4_EARTH_RADIUS_M} if earth == "sphere" else {"ellps": "WGS84"}
    return pyproj.Proj(proj="aeqd", lat_0=lat_deg, lon_0=lon_deg, **shape)


def local_to_geodetic(
    enu_m: ArrayLike, reference: tuple[float, float, float], earth: Earth = "ellipsoid"
) -> Points:
    """East, north and up from a vehicle's (lat, lon, altitude) -> (lat, lon, altitude)."""
    east_m, north_m, up_m = np.moveaxis(np.asarray(enu_m, float), -1, 0)
    lon, lat = _around(*reference[:2], earth)(east_m, north_m, inverse=True)
    return np.stack([lat, lon, up_m + reference[2]], axis=-1)


class SiteFrame:
    """Altitudes are above mean sea level."""

    def __init__(self, origin: Origin) -> None:
        self._frame, self._ground_m = LocalFrame(origin.lat, origin.lon), origin.alt_amsl_m

    def from_geodetic(self, lat_lon_alt: ArrayLike) -> Points:
        points = np.asarray(lat_lon_alt, float)
        east_north_m = self._frame.to_site_m(points[..., 1::-1])
        return np.concatenate([east_north_m, points[..., 2:] - self._ground_m], axis=-1)
