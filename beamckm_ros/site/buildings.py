"""Buildings as prisms on flat ground, and reading them from GeoJSON."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.site.frames import LocalFrame

MAX_FILE_MB = 256
MAX_HEIGHT_M = 1000.0
LEVEL_M = 3.0
GUESSED_HEIGHT_M = 15.0
SURROUNDINGS_M = 150.0  # buildings this far outside a map still reflect into it

_LENGTH = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(?:m|met(?:er|re)s?|(ft|feet|'))?\s*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Footprints:
    """Polygons in the site's frame, each solid from the ground up to its height."""

    outlines: NDArray[np.object_]
    heights_m: NDArray[np.float64]

    @classmethod
    def none(cls) -> "Footprints":
        return cls(np.empty(0, dtype=object), np.empty(0))

    @classmethod
    def repaired(cls, shapes: NDArray[np.object_], heights_m: NDArray[np.float64]) -> "Footprints":
        """Valid single polygons, outer rings anticlockwise, from any polygonal shapes."""
        valid = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        parts, owner = shapely.get_parts(valid, return_index=True)
        solid = (shapely.area(parts) > 0) & (heights_m[owner] > 0)
        return cls(shapely.orient_polygons(parts[solid]), heights_m[owner][solid])

    def __len__(self) -> int:
        return len(self.heights_m)

    def __getitem__(self, chosen: NDArray[Any]) -> "Footprints":
        return Footprints(self.outlines[chosen], self.heights_m[chosen])

    def around(self, bounds_m: NDArray[np.float64]) -> "Footprints":
        """Those that matter to a map over (west, south, east, north)."""
        box = shapely.box(*(bounds_m + SURROUNDINGS_M * np.array([-1, -1, 1, 1])))
        return self[shapely.intersects(box, self.outlines)]

    def walls(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """[wall, (east, north, end east, end north, height)], and the building on its left."""
        rings, owner = shapely.get_rings(self.outlines, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        real = (ring[:-1] == ring[1:]) & np.any(points[:-1] != points[1:], axis=1)
        owner = owner[ring[1:]][real]
        return np.c_[points[:-1][real], points[1:][real], self.heights_m[owner]], owner

    def roof_m(self, points_m: NDArray[np.float64], margin_m: float = 0) -> NDArray[np.float64]:
        """The highest roof within a margin of each [..., (east, north)]; 0 over open ground."""
        points = shapely.points(points_m.reshape(-1, 2))
        building, point = shapely.STRtree(points).query(self.outlines, "dwithin", margin_m)
        roof_m = np.zeros(len(points))
        np.maximum.at(roof_m, point, self.heights_m[building])
        return roof_m.reshape(points_m.shape[:-1])


def read_geojson(path: Path) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Every polygonal feature, in longitude and latitude, and its height in metres."""
    try:
        document = json.loads(read_limited(path, MAX_FILE_MB))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not GeoJSON ({error}). Export the buildings again.") from error
    features = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(features, list):
        raise InputError(f"{path}: expected a GeoJSON FeatureCollection of building outlines.")
    shapes, heights_m = [], []
    for number, feature in enumerate(features):
        try:
            geometry = feature["geometry"]
            if geometry and geometry["type"] in ("Polygon", "MultiPolygon"):
                shapes.append(shapely.geometry.shape(geometry))
                heights_m.append(_height_m(feature.get("properties") or {}))
        except InputError as error:
            raise InputError(f"{path}: feature {number}: {error}") from error
        except (LookupError, TypeError, ValueError, AttributeError, shapely.GEOSException) as error:
            raise InputError(f"{path}: feature {number} is not a GeoJSON feature.") from error
    outlines = shapely.force_2d(np.array(shapes, dtype=object))
    if not np.all(np.abs(shapely.get_coordinates(outlines)) <= (180, 90)):
        raise InputError(f"{path}: coordinates are not (longitude, latitude). Export as EPSG:4326.")
    return outlines, np.array(heights_m)


def read_buildings(path: Path, frame: LocalFrame, reach_m: float) -> Footprints:
    """The buildings in and around a square that reaches `reach_m` from the frame's origin."""
    shapes, heights_m = read_geojson(path)
    everything = Footprints.repaired(shapely.transform(shapes, frame.to_site_m), heights_m)
    if not len(everything):
        raise InputError(f"{path}: holds no building outline. Omit `buildings` for an open field.")
    nearby = everything.around(reach_m * np.array([-1, -1, 1, 1]))
    if not len(nearby):
        distance_km = shapely.distance(shapely.Point(0, 0), everything.outlines).min() / 1000
        raise InputError(
            f"{path}: the nearest building is {distance_km:.1f} km from the site's origin. "
            "Check `origin`, and that lat and lon are not swapped."
        )
    return nearby


def _height_m(properties: dict[str, Any]) -> float:
    tags = {key.lower(): value for key, value in properties.items() if value not in (None, "")}
    for key, unit_m in (("height", 1.0), ("building:levels", LEVEL_M), ("levels", LEVEL_M)):
        if key not in tags:
            continue
        if match := _LENGTH.fullmatch(str(tags[key])):
            height_m = float(match[1].replace(",", ".")) * (0.3048 if match[2] else unit_m)
            if height_m <= MAX_HEIGHT_M:
                return height_m
        raise InputError(
            f"{key} is {str(tags[key])[:70]!r}. Give a height from 0 to {MAX_HEIGHT_M:.0f} m."
        )
    return GUESSED_HEIGHT_M
