"""The commands that start a site file, and make its map and its Gazebo world."""

import itertools
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from beamckm_ros.cli.flying import Source
from beamckm_ros.cli.progress import progress_bar
from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path, refuse_existing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def init(
    buildings: Annotated[Path, typer.Argument(help="An .osm, .osm.pbf or GeoJSON file.")],
    out: Annotated[Path, typer.Option(help="The site file to write.")] = Path("site.yaml"),
    stations: Annotated[int, typer.Option(min=1, max=100, help="How many to place.")] = 4,
    size_m: Annotated[float, typer.Option(help="Side of the mapped square.")] = 512,
    centre: Annotated[
        str, typer.Option(help="LAT,LON of the origin.", show_default="amid the buildings")
    ] = "",
) -> None:
    """Write a site file for a file of buildings, with stations placed as a start."""
    from beamckm_ros.site.loading import load_site, numbers, section_of
    from beamckm_ros.site.schema import Area, Origin
    from beamckm_ros.site.starter import starter_site
    from beamckm_ros.site.survey import buildings_summary

    refuse_existing(out)
    area, origin = section_of(Area, "--size-m", size_m=size_m), None
    if centre:
        lat, lon = numbers("--centre", centre, "LAT,LON, such as 42.357,-71.057", 2)
        origin = section_of(Origin, "--centre", lat=lat, lon=lon)
    text = starter_site(buildings, out.parent, area, stations, origin)
    with atomic_path(out) as scratch:
        scratch.write_text(text, encoding="utf-8")
    print(buildings_summary(load_site(out)))
    print(f"Wrote {out}. Put your own stations in it, then run: beamckm map {out}")


def map_site(
    site: Annotated[Path, typer.Argument(help="The site file.")],
    out: Annotated[
        Path | None, typer.Option(help="The picture to write.", show_default="SITE-map.png")
    ] = None,
    source: Source = "",
    every_m: Annotated[float, typer.Option(help="Draw altitudes at most this far apart.")] = 20,
    save: Annotated[
        Path | None, typer.Option(help="Also write the map itself, as for `replay --truth`.")
    ] = None,
) -> None:
    """Build a site's map, keep it in the cache, and draw its coverage."""
    from beamckm_ros.site import load_site
    from beamckm_ros.site.survey import buildings_summary, indoor_stations

    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (Path(f"{site.stem}-map{ending}.png") for ending in endings)
    out = out or next(name for name in names if not os.path.lexists(name))
    if out.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{out}: name a file that ends in one of {', '.join(PICTURE_SUFFIXES)}.")
    refuse_existing(*filter(None, (out, save)))
    loaded = load_site(site)

    from beamckm_ros.evaluation.coverage import draw_coverage, drawn_heights_m
    from beamckm_ros.maps.build import build_map

    heights_m = drawn_heights_m(loaded.area, every_m)
    print(buildings_summary(loaded))
    for warning in indoor_stations(loaded):
        print(f"warning: {warning}", file=sys.stderr)
    with progress_bar(f"Mapping {loaded.name}") as progress:
        channel_map = build_map(loaded, source or None, progress)
    if save:
        channel_map.save(save)
    draw_coverage(channel_map, heights_m, out)
    print(f"Made by {channel_map.source}. The picture is {out.absolute()}")


def world(
    site: Annotated[Path, typer.Argument(help="The site file.")],
    out: Annotated[Path, typer.Option(help="Folder for the world and its mesh.")] = Path("world"),
) -> None:
    """Write a site's buildings and stations as a Gazebo world, for an autopilot's own model."""
    from beamckm_ros.sim.gazebo.sdf import FILES, write_world
    from beamckm_ros.site import load_site

    refuse_existing(*(out / name for name in FILES))
    print(f"The world is {write_world(load_site(site), out, {}).absolute()}")
