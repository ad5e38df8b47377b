"""Reading buildings from an OpenStreetMap extract."""

from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely

from beamckm_ros.errors import InputError
from beamckm_ros.site.tags import Tags, read_tags

FORMATS = (".osm", ".pbf", ".osm.bz2", ".osm.gz")
_KEYS = ("building", "building:part")


def read_osm(path: Path, content: bytes) -> tuple[list[Any], list[Tags]]:
    """Each building's shape in longitude and latitude, and its tags.

    Rings are joined here: libosmium's own assembler drops one that crosses itself, and needs a
    sorted file without the negative ids that editors give to new objects.
    """
    kind = next(ending for ending in FORMATS if path.name.lower().endswith(ending))
    try:
        return _buildings(osmium.io.FileBuffer(content, kind.lstrip(".")))
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"{path}: not a whole OpenStreetMap file ({str(error)[:200]}). Export it again; "
            "from Overpass, with `out body; >; out skel;` or as GeoJSON."
        ) from error


def _buildings(file: Any) -> tuple[list[Any], list[Tags]]:
    relations = []
    wanted = osmium.filter.KeyFilter(*_KEYS)
    for relation in _objects(file, osmium.osm.RELATION).with_filter(wanted):
        if relation.tags.get("type") == "multipolygon" and relation.visible:
            ways = [(m.ref, m.role == "inner") for m in relation.members if m.type == "w"]
            relations.append((ways, read_tags(dict(relation.tags))))
    members = {way for ways, _ in relations for way, _ in ways}
    lines, tagged = _ways(file, members)

    shapes, tags = [], []
    for way, entry in tagged.items():
        if len(lines[way]) >= 3:
            shapes.append(shapely.Polygon(lines[way]))
            tags.append(entry)
    for ways, entry in relations:
        outer, inner = (
            _enclosed([lines.get(way, []) for way, is_hole in ways if is_hole == holes])
            for holes in (False, True)
        )
        shapes.append(outer - inner)
        tags.append(entry)
    return shapes, tags


def _objects(file: Any, kind: Any) -> Any:
    """Untyped, since which class they are of follows from `kind`."""
    return osmium.FileProcessor(file, kind)


def _ways(file: Any, members: set[int]) -> tuple[dict[int, list[Any]], dict[int, Tags]]:
    """The points of the buildings' ways and of `members`, less those cut from the extract."""
    nodes: dict[int, list[int]] = {}
    places: dict[int, tuple[float, float] | None] = {}
    tagged = {}
    for way in _objects(file, osmium.osm.WAY):
        is_building = any(key in way.tags for key in _KEYS)
        if way.visible and (is_building or way.id in members):
            refs = nodes[way.id] = []
            for node in way.nodes:
                refs.append(node.ref)
                places[node.ref] = _place(node.location)  # some exports put it on the way
            if is_building:
                tagged[way.id] = read_tags(dict(way.tags))
    for node in _objects(file, osmium.osm.NODE):
        if node.id in places:
            places[node.id] = _place(node.location)
    return {way: list(filter(None, map(places.get, refs))) for way, refs in nodes.items()}, tagged


def _place(location: Any) -> tuple[float, float] | None:
    return (location.lon, location.lat) if location.valid() else None


def _enclosed(lines: list[list[Any]]) -> Any:
    """The area within ways that join end to end. A ring that the extract cuts is closed."""
    pieces = shapely.MultiLineString([line for line in lines if len(line) >= 2])
    rings = map(shapely.get_coordinates, shapely.get_parts(shapely.line_merge(pieces)))
    areas = np.array([shapely.Polygon(ring) for ring in rings if len(ring) >= 3], dtype=object)
    areas = shapely.make_valid(areas, method="structure", keep_collapsed=False)
    return shapely.union_all(areas) if len(areas) else shapely.Polygon()
