"""Building a site's map, station by station."""

import hashlib
import logging
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from beamckm_ros.files import read_limited
from beamckm_ros.maps.cache import cached_field
from beamckm_ros.maps.channel_map import ChannelMap, radio_facts
from beamckm_ros.maps.field import Field, Packed
from beamckm_ros.maps.sources import FieldMaker, model_path, real_source
from beamckm_ros.radio.compiled import THREADS
from beamckm_ros.radio.grid import Grid
from beamckm_ros.site import Site, Station
from beamckm_ros.site.building_file import BuildingFile, site_buildings
from beamckm_ros.site.buildings import Footprints

MAX_MODEL_MB = 2048
MOST_CELLS_AT_ONCE = 4_000_000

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

    def field_of(station: Station, grid: Grid) -> tuple[str, Field]:
        packed = cached_field(recipe | radio_facts(site, station), partial(make, station, grid))
        return station.id, Field(grid, packed)

    grids, fields = [Grid.around(station, site.area) for station in site.stations], {}
    at_once = min(THREADS, MOST_CELLS_AT_ONCE // max(math.prod(grid.shape) for grid in grids))
    with ThreadPoolExecutor(max(at_once, 1)) as threads:
        each = threads.map if real == "prior" else map  # the model and Sionna have their own
        for name, field in each(field_of, site.stations, grids):
            fields[name] = field
            if progress:
                progress(len(fields), len(site.stations))
    return ChannelMap(site, fields, real)
