"""A first site file for a file of buildings."""

import json
import os
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.site.building_file import BuildingFile, is_osm, site_buildings
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.schema import Area, Origin
from beamckm_ros.site.survey import built_up

POLE_M, ROOF_MAST_M = 10.0, 3.0
CLEARANCE_M = 4.0
LATTICE = 96  # places tried along each side
SKYLINE_M = (12.0, 25.0, 50.0)  # how far round a place the roofs are looked at
DETOUR_WORTH = 0.25  # of the stations' spacing: how far a pole moves to see 45° more of the sky

_TEMPLATE = """\
# A site for beamckm. Check it with `beamckm map`; docs/site.md lists every key.
version: 1
name: {name}

# The middle of the site, and the place that east, north and up are measured from.
origin:
  lat: {origin.lat:.7f}
  lon: {origin.lon:.7f}
  # The ground's height above sea level. While it is unset, the ground is taken to be where each
  # vehicle took off.
  # alt_amsl_m: 0

# Relative to this file. {guessed:.0%} of its heights are guesses.{credit}
buildings: {buildings}

# The mapped volume: a square round the origin, between two heights above the ground.
area: {{size_m: {area.size_m:g}, cell_m: {area.cell_m:g}, min_up_m: {area.min_up_m:g}, \
max_up_m: {area.max_up_m:g}}}

carrier_hz: 2.4e9
noise_dbm: -87

# These are only a start: poles on open ground, facing the middle. Put your own in their place.
# A position may also be {{lat: ..., lon: ..., up_m: ...}}. Heading 0 is north, and 90 is east.
stations:
{stations}
# The UAVs that `beamckm run` serves. This one's poses come on /u1/pose.
uavs:
  - {{id: u1}}
"""
_STATION = """\
  - id: s{number}
    position: {{east_m: {east_m:.1f}, north_m: {north_m:.1f}, up_m: {up_m:.1f}}}
    heading_deg: {heading_deg:.0f}
    power_dbm: 30
    array: {{columns: 16, rows: 1}}
"""


def starter_site(
    buildings: Path, folder: Path, area: Area, stations: int, origin: Origin | None = None
) -> str:
    """The text of a site file that is to lie in `folder`."""
    file = BuildingFile.read(buildings)
    if origin is None:
        centres = shapely.get_coordinates(shapely.centroid(file.geodetic().outlines))
        lon, lat = np.percentile(centres, [5, 95], axis=0).mean(axis=0).round(7)
        origin = Origin(lat=lat, lon=lon)
    footprints = site_buildings(file, origin.lat, origin.lon, area.size_m)
    entries = [
        _STATION.format(
            number=number, east_m=east_m, north_m=north_m, up_m=up_m,
            heading_deg=np.degrees(np.arctan2(-east_m, -north_m)) % 360,
        )
        for number, (east_m, north_m, up_m) in enumerate(_places_m(footprints, area, stations), 1)
    ]  # fmt: skip
    return _TEMPLATE.format(
        name=_quoted(buildings.name.partition(".")[0][:200] or "site"),
        origin=origin,
        guessed=footprints.guessed_share,
        credit="\n# © OpenStreetMap contributors, under the ODbL." if is_osm(buildings) else "",
        buildings=_quoted(os.path.relpath(buildings.resolve(), folder.resolve())),
        area=area,
        stations="".join(entries),
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _places_m(footprints: Footprints, area: Area, count: int) -> NDArray[np.float64]:
    """[station, 3]: spread evenly, each where the street is most open."""
    axis_m = np.linspace(-0.45, 0.45, LATTICE) * area.size_m
    places = (axis_m + 1j * axis_m[:, None]).ravel()
    near = footprints.around(area.size_m / 2 * np.array([-1, -1, 1, 1]))

    def roof_m(points: NDArray[np.complex128], margin_m: float = 0) -> NDArray[np.float64]:
        return near.roof_m(np.stack([points.real, points.imag], axis=-1), margin_m)

    under_m = roof_m(places, CLEARANCE_M)
    up_m = np.maximum(POLE_M, under_m + ROOF_MAST_M)
    reach_m = np.array(SKYLINE_M)[:, None]
    round_m = roof_m(places[:, None, None] + reach_m * np.exp(2j * np.pi * np.arange(8) / 8))
    skyline = np.arctan2(round_m - up_m[:, None, None], reach_m).max(axis=1).clip(0).mean(axis=1)
    spacing_m = area.size_m / np.sqrt(count)
    # Ground beyond the file's last building only looks open.
    unfit = (under_m > 0) | ~shapely.contains_xy(built_up(near), places.real, places.imag)
    cost_m = DETOUR_WORTH * spacing_m * skyline / (np.pi / 4) + area.size_m * unfit
    turns, chosen = np.arange(count) + 0.5, []
    for aim in 0.45 * area.size_m * np.sqrt(turns / count) * np.exp(2.39996j * turns):  # sunflower
        chosen.append((cost_m + np.abs(places - aim)).argmin())
        cost_m[np.abs(places - places[chosen[-1]]) < spacing_m / 3] += 2 * area.size_m
    return np.c_[places.real, places.imag, up_m][chosen]
