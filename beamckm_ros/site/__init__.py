"""The site file: where the buildings and stations are, and every setting."""

from beamckm_ros.site.loading import load_site
from beamckm_ros.site.schema import Area, Array, Site, Station

__all__ = ["Area", "Array", "Site", "Station", "load_site"]
