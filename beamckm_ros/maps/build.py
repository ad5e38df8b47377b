"""Building a site's map, one station at a time."""

import hashlib
import logging
from collections.abc import Callable
from functools import partial

from beamckm_ros.files import read_limited
from beamckm_ros.maps.cache import cached_field
from beamckm_ros.maps.channel_map import ChannelMap, radio_facts
from beamckm_ros.maps.field import Field, Packed
from beamckm_ros.maps.sources import FieldMaker, model_path, real_source
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site import Site, Station
from beamckm_ros.site.building_file import BuildingFile, site_buildings
from beamckm_ros.site.buildings import Footprints

MAX_MODEL_MB = 2048

_log = logging.getLogger(__name__)


def build_map(
    site: Site, source: str | None = None, progress: Callable[[int, int], None] | None = None
) -> ChannelMap:
    """The site's map. Stations for which nothing has changed come from the cache.

    `source` replaces the site's `controller.source`. `progress` gets (stations done, stations).
    """
    if source is not None:
        site = site.with_controller(source=source)
    real, why = real_source(site)
    if why:
        _log.warning("The map of %r comes from the %s: %s.", site.name, real, why)
    file = BuildingFile.read(site.buildings) if site.buildings else None
    recipe: dict[str, object] = {
        "source": real,
        "origin": (site.origin.lat, site.origin.lon),
        "heights_m": site.area.heights_m.tolist(),
        "buildings": file and hashlib.sha256(file.content).hexdigest(),
    }
    if real == "diffusion":
        recipe["model"] = hashlib.sha256(read_limited(model_path(site), MAX_MODEL_MB)).hexdigest()
        recipe["map_error"] = site.controller.map_error
    maker = FieldMaker(site, real)

    def make(station: Station, grid: Grid) -> Packed:
        footprints = Footprints.none()
        if file:
            footprints = site_buildings(file, site.origin.lat, site.origin.lon, site.area.size_m)
        return maker(footprints.around(grid.bounds_with(station.position_m)), station, grid)

    fields = {}
    for station in site.stations:
        grid = Grid.around(station, site.area)
        packed = cached_field(recipe | radio_facts(site, station), partial(make, station, grid))
        fields[station.id] = Field(grid, packed)
        if progress:
            progress(len(fields), len(site.stations))
    return ChannelMap(site, fields, real)
