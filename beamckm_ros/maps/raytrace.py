"""Maps traced with Sionna RT."""

from typing import Any

from numpy.typing import ArrayLike

from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.maps.field import Field, pack
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.sionna_check import require_sionna
from beamckm_ros.site import Site


def trace_map(site: Site, scene: Any, heights_m: ArrayLike, rays: int) -> ChannelMap:
    """Trace the site's stations in any Sionna scene, such as a mesh finer than its footprints."""
    require_sionna()
    from beamckm_ros.radio.tracer import trace_paths

    fields = {}
    for station in site.stations:
        grid = Grid.around(station, site.area, heights_m)
        paths = trace_paths(scene, station, grid, site.carrier_hz, rays)
        fields[station.id] = Field(grid, pack(paths))
    return ChannelMap(site, fields, "raytrace")
