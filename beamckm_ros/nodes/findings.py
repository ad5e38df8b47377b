"""What `beamckm doctor` can tell without a ROS network: about the install, and about a site."""

import importlib
import os
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from beamckm_ros import __version__
from beamckm_ros.errors import InputError
from beamckm_ros.nodes.install import ROS_MODULES, explain_missing
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import SOURCES_OF_KEY

# What each optional package is for.
OPTIONAL = {
    "sionna": "`beamckm dataset`, `replay --trace` and `source: raytrace`",
    "px4_msgs": "`source: px4`",
    "ros2launch": "the launch files; `beamckm run` starts the same nodes",
}


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    text: str


def install_findings() -> Iterator[Finding]:
    yield Finding("ok", f"beamckm_ros {__version__}, in {sys.executable}")
    for check in (_ros, _model, _cache):
        try:
            yield Finding("ok", check())
        except ModuleNotFoundError as error:
            yield Finding("problem", explain_missing(error))
        except (ImportError, InputError) as error:
            yield Finding("problem", str(error))
    for module, use in OPTIONAL.items():
        if not find_spec(module):
            yield Finding("note", f"{module} is not installed. It is needed only for {use}.")
    if not shutil.which("gz"):
        yield Finding("note", "There is no `gz` on the PATH. It is needed only for Gazebo.")


def _ros() -> str:
    for module in ROS_MODULES:
        importlib.import_module(module)
    return f"ROS 2 and the messages load; ROS_DOMAIN_ID is {os.environ.get('ROS_DOMAIN_ID') or 0}."


def _model() -> str:
    from beamckm_ros.maps.sources import SHIPPED_MODEL
    from beamckm_ros.model.checkpoint import load_model

    return f"The shipped model loads, on {load_model(SHIPPED_MODEL).like.device}."


def _cache() -> str:
    from beamckm_ros.maps.cache import cache_dir

    folder = cache_dir().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{folder} cannot be written. Set BEAMCKM_CACHE_DIR to another folder.")
    return f"Maps are kept in {folder}, with {shutil.disk_usage(nearest).free / 1e9:.0f} GB free."


def site_findings(site_file: Path, site: Site) -> Iterator[Finding]:
    """Raises `InputError` for what would stop `beamckm run`."""
    from beamckm_ros.maps.sources import real_source
    from beamckm_ros.nodes.plan import plan_site
    from beamckm_ros.site.survey import buildings_summary, indoor_stations
    from beamckm_ros.stations.driver import find_driver

    yield Finding("ok", f"{site_file}: stations {len(site.stations)}, UAVs {len(site.uavs)}.")
    yield Finding("ok", buildings_summary(site))
    yield from (Finding("problem", text) for text in indoor_stations(site))
    source, why = real_source(site)
    if why:
        yield Finding("note", f"The map will come from the {source}: {why}.")
    for station in site.stations:
        find_driver(station)
    if not site.uavs:
        yield Finding("note", "The nodes have no UAV to serve. Add `uavs: [{id: u1}]`.")
        return
    plan_site(site_file)
    by_gps = any(u.source in SOURCES_OF_KEY["altitude"] and u.altitude == "auto" for u in site.uavs)
    if by_gps and not site.origin.knows_ground:
        yield Finding(
            "note", "`origin.alt_amsl_m` is unset, so each vehicle's home is taken for the ground."
        )
