"""The command that builds and draws a map."""

from pathlib import Path
from typing import Annotated

import typer

from beamckm_ros.cli.flying import Source
from beamckm_ros.cli.progress import progress_bar
from beamckm_ros.errors import InputError

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def map_site(
    site: Annotated[Path, typer.Argument(help="The site file.")],
    out: Annotated[
        Path | None, typer.Option(help="The picture to write.", show_default="SITE-map.png")
    ] = None,
    source: Source = "",
) -> None:
    """Build a site's map, keep it in the cache, and draw its coverage."""
    from beamckm_ros.site import load_site

    out = out or Path(f"{site.stem}-map.png")
    if out.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{out}: name a file that ends in one of {', '.join(PICTURE_SUFFIXES)}.")
    loaded = load_site(site)

    from beamckm_ros.evaluation.coverage import draw_coverage
    from beamckm_ros.maps.build import build_map

    with progress_bar(f"Mapping {loaded.name}") as progress:
        channel_map = build_map(loaded, source or None, progress)
    draw_coverage(channel_map, out)
    print(f"Made by {channel_map.source}. The picture is {out.absolute()}")
