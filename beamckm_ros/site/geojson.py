"""Reading buildings from GeoJSON."""

import json
from pathlib import Path
from typing import Any

import shapely

from beamckm_ros.errors import InputError
from beamckm_ros.site.tags import MAX_HEIGHT_M, Tags, read_tags

_MALFORMED = (
    LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError,
    shapely.errors.ShapelyError,
)  # fmt: skip


def read_geojson(path: Path, content: bytes) -> tuple[list[Any], list[Tags]]:
    """Each polygonal feature's shape in longitude and latitude, and its tags."""
    shapes, tags = [], []
    for number, feature in enumerate(_features(path, content)):
        try:
            geometry = feature["geometry"]
            if not geometry or geometry["type"] not in ("Polygon", "MultiPolygon"):
                continue
            shapes.append(shapely.geometry.shape(geometry))
            tags.append(read_tags(feature.get("properties") or {}))
        except _MALFORMED as error:
            raise InputError(
                f"{path}: feature {number} has no valid GeoJSON geometry. Remove it."
            ) from error
        if fault := tags[-1].fault:
            raise InputError(
                f"{path}: feature {number}: {fault}. Give a height from 0 to {MAX_HEIGHT_M:.0f} m."
            )
    return shapes, tags


def _features(path: Path, content: bytes) -> list[Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not GeoJSON ({error}). Export the buildings as GeoJSON in UTF-8, or name an "
            "OpenStreetMap file .osm or .osm.pbf."
        ) from error
    features = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(features, list):
        raise InputError(f"{path}: expected a GeoJSON FeatureCollection of buildings.")
    return features
