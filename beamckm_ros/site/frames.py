"""Frames. The site's frame is east, north, up, in metres from the ground at its origin."""

import numpy as np
import pyproj
from numpy.typing import NDArray
from transforms3d.euler import euler2mat


class LocalFrame:
    """Converts between WGS 84 and a site's east and north."""

    def __init__(self, lat_deg: float, lon_deg: float) -> None:
        self._projection = pyproj.Proj(proj="aeqd", ellps="WGS84", lat_0=lat_deg, lon_0=lon_deg)

    def to_site_m(self, lon_lat_deg: NDArray[np.float64]) -> NDArray[np.float64]:
        """[..., (lon, lat)] -> [..., (east, north)]."""
        return np.stack(self._projection(lon_lat_deg[..., 0], lon_lat_deg[..., 1]), axis=-1)

    def to_lon_lat_deg(self, east_north_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """[..., (east, north)] -> [..., (lon, lat)]."""
        east_m, north_m = east_north_m[..., 0], east_north_m[..., 1]
        return np.stack(self._projection(east_m, north_m, inverse=True), axis=-1)


def panel_axes(heading_deg: float, tilt_deg: float) -> NDArray[np.float64]:
    """Rows: a panel's boresight, left and up, in the site's frame. A positive tilt looks up."""
    rotation = euler2mat(np.radians(90 - heading_deg), np.radians(-tilt_deg), 0, "rzyx")
    return np.ascontiguousarray(rotation.T)
