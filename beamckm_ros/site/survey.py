"""What a user should know about a site's buildings before trusting its map."""

import numpy as np
import shapely

from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.schema import Site


def built_up(footprints: Footprints) -> shapely.Geometry:
    """The ground that the file has something to say about."""
    return shapely.GeometryCollection(list(footprints.outlines)).convex_hull


def buildings_summary(site: Site) -> str:
    if site.buildings is None:
        return "The site is an open field."
    footprints, square = site.footprints, shapely.box(*site.area.size_m / 2 * np.repeat([-1, 1], 2))
    beyond = 1 - (built_up(footprints) & square).area / square.area
    return (
        f"{site.buildings.name} has {len(footprints):,} outlines, and "
        f"{footprints.guessed_share:.0%} of their heights are guesses."
    ) + (f" {beyond:.0%} of the area is beyond them, and taken as open." if beyond > 0.05 else "")


def indoor_stations(site: Site) -> list[str]:
    """One sentence for each station that is under a roof."""
    positions_m = np.array([station.position_m for station in site.stations])
    roofs_m = site.footprints.roof_m(positions_m[:, :2])
    return [
        f"Station {station.id} is {station.position.up_m:g} m up, inside a building "
        f"{roof_m:.1f} m high. Move it, or raise it above the roof: up_m is from the ground."
        for station, roof_m in zip(site.stations, roofs_m, strict=True)
        if roof_m > station.position.up_m
    ]
