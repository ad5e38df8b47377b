"""A file of buildings, in any format, and its buildings in a site's frame."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.frames import LocalFrame
from beamckm_ros.site.geojson import read_geojson
from beamckm_ros.site.osm import FORMATS, read_osm
from beamckm_ros.site.tags import prisms

MAX_FILE_MB = 256


@dataclass(frozen=True)
class BuildingFile:
    """A file's bytes as read once, so that its digest and its buildings always agree."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "BuildingFile":
        return cls(path, read_limited(path, MAX_FILE_MB))

    def geodetic(self) -> Footprints:
        """Every building, with outlines still in longitude and latitude."""
        read = read_osm if is_osm(self.path) else read_geojson
        shapes, tags = read(self.path, self.content)
        outlines = shapely.force_2d(np.array(shapes, dtype=object))
        if not np.all(np.abs(shapely.get_coordinates(outlines)) <= (180, 90)):
            raise InputError(
                f"{self.path}: coordinates are not (longitude, latitude). Export as EPSG:4326."
            )
        footprints = prisms(outlines, tags)
        if not footprints.heights_m.any():
            raise InputError(
                f"{self.path}: holds no building outline. Export the buildings with their nodes "
                "or, for an open field, omit `buildings`."
            )
        return footprints


def is_osm(path: Path) -> bool:
    return path.name.lower().endswith(FORMATS)


def projected(geodetic: Footprints, frame: LocalFrame) -> Footprints:
    outlines: NDArray[np.object_] = shapely.transform(geodetic.outlines, frame.to_site_m)
    repaired = Footprints.repaired(outlines, geodetic.heights_m)
    return replace(repaired, guessed_share=geodetic.guessed_share)


@lru_cache(maxsize=1)
def site_buildings(file: BuildingFile, lat_deg: float, lon_deg: float, size_m: float) -> Footprints:
    """The file's buildings in the frame of a site, which some of them must be near."""
    footprints = projected(file.geodetic(), LocalFrame(lat_deg, lon_deg))
    if not len(footprints.around(size_m / 2 * np.array([-1, -1, 1, 1]))):
        distance_m = shapely.distance(shapely.Point(0, 0), footprints.outlines).min(initial=np.inf)
        raise InputError(
            f"{file.path}: the nearest building is {distance_m / 1000:.1f} km from the site's "
            "origin. Check `origin`, and that lat and lon are not swapped."
        )
    return footprints
