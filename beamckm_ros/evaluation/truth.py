"""Finding a ray-traced channel to score a flight against."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.flights.frames import Points
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.site import Site

BESIDE_SITE = "truth.safetensors"
LEAST_COVERED = 0.9  # of a flight, by a file that was found and not asked for
OWN_MAP = "the controller's own map is ray-traced, and no map is scored against itself"


class Truth(NamedTuple):
    channel_map: ChannelMap | None
    origin: str  # where it came from or, without one, why


def saved_truth(path: Path, site: Site, map_source: str) -> Truth:
    if map_source == "raytrace":
        raise InputError(f"{path}: {OWN_MAP}. Choose another --source.")
    channel_map = ChannelMap.load(path, site)
    if channel_map.source != "raytrace":
        raise InputError(
            f"{path}: made by {channel_map.source}, not by ray tracing. Make it with "
            "`beamckm map --source raytrace --save`."
        )
    return Truth(channel_map, f"the ray-traced channel in {path.name}")


def found_truth(site_file: Path, site: Site, map_source: str, flown_m: Points) -> Truth:
    """The file beside the site's, if it is there and will do."""
    path = site_file.with_name(BESIDE_SITE)
    if not path.exists():
        return Truth(None, "there is no ray-traced channel")
    try:
        truth = saved_truth(path, site, map_source)
    except InputError as error:
        return Truth(None, str(error).replace(str(path), path.name).rstrip("."))
    if truth.channel_map and truth.channel_map.covers(flown_m).mean() < LEAST_COVERED:
        return Truth(None, f"{path.name} does not reach the heights of this flight")
    return truth


def site_to_trace(site: Site, flown_m: Points) -> Site:
    """With only the layers that the flight passes through, as tracing is slow."""
    layers_m = site.area.heights_m
    low = max(int(np.searchsorted(layers_m, flown_m[:, 2].min(), "right")) - 1, 0)
    high = min(int(np.searchsorted(layers_m, flown_m[:, 2].max())), len(layers_m) - 1)
    heights = {"min_up_m": float(layers_m[low]), "max_up_m": float(layers_m[high])}
    narrowed = site.model_copy(update={"area": site.area.model_copy(update=heights)})
    return narrowed.with_controller(source="raytrace")
