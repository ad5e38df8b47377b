"""Reading buildings from GeoJSON."""

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.frames import LocalFrame

MAX_FILE_MB = 256
MAX_HEIGHT_M = 1000.0
LEVEL_M = 3.0
GUESSED_HEIGHT_M = 15.0

_LENGTH = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(?:m|met(?:er|re)s?|(ft|feet|'))?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class BuildingFile:
    """A file's bytes as read once, so that its digest and its buildings always agree."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "BuildingFile":
        return cls(path, read_limited(path, MAX_FILE_MB))

    def geodetic(self) -> Footprints:
        """Every polygonal feature, with outlines still in longitude and latitude."""
        shapes, heights = [], []
        for number, feature in enumerate(self._features()):
            try:
                geometry = feature["geometry"]
                if geometry and geometry["type"] in ("Polygon", "MultiPolygon"):
                    shapes.append(shapely.geometry.shape(geometry))
                    heights.append(_height(feature.get("properties") or {}))
            except InputError as error:
                raise InputError(f"{self.path}: feature {number}: {error}") from error
            except (
                LookupError,
                TypeError,
                ValueError,
                AttributeError,
                shapely.errors.ShapelyError,
            ) as error:
                raise InputError(
                    f"{self.path}: feature {number} has no valid GeoJSON geometry. Remove it."
                ) from error
        outlines = shapely.force_2d(np.array(shapes, dtype=object))
        points = shapely.get_coordinates(outlines)
        if not len(points):
            raise InputError(
                f"{self.path}: holds no building outline. For an open field, omit `buildings`."
            )
        if not np.all(np.abs(points) <= (180, 90)):
            raise InputError(
                f"{self.path}: coordinates are not (longitude, latitude). Export as EPSG:4326."
            )
        heights_m, guessed = np.array(heights, float).T
        return Footprints(outlines, heights_m, float(guessed.mean()))

    def _features(self) -> list[Any]:
        try:
            document = json.loads(self.content)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{self.path}: not GeoJSON ({error}). Export the buildings as GeoJSON, in UTF-8."
            ) from error
        features = document.get("features", [document]) if isinstance(document, dict) else None
        if not isinstance(features, list):
            raise InputError(f"{self.path}: expected a GeoJSON FeatureCollection of buildings.")
        return features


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


def _height(properties: dict[str, Any]) -> tuple[float, bool]:
    """(metres, whether that is a guess)."""
    tags = {key.lower(): value for key, value in properties.items() if value not in (None, "")}
    for key, unit_m in (("height", 1.0), ("building:levels", LEVEL_M), ("levels", LEVEL_M)):
        if key not in tags:
            continue
        if match := _LENGTH.fullmatch(str(tags[key])):
            height_m = float(match[1].replace(",", ".")) * (0.3048 if match[2] else unit_m)
            if height_m <= MAX_HEIGHT_M:
                return height_m, key != "height" or tags.get("height_guessed") is True
        raise InputError(
            f"{key} is {str(tags[key])[:70]!r}. Give a height from 0 to {MAX_HEIGHT_M:.0f} m."
        )
    return GUESSED_HEIGHT_M, True
