"""Pilot-free beams and handovers for UAVs, from a map of the buildings."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beamckm_ros.control.controller import Controller
    from beamckm_ros.control.decisions import Decision, Handover, Report
    from beamckm_ros.errors import InputError
    from beamckm_ros.flights.flight import Flight
    from beamckm_ros.flights.reading import read_flight
    from beamckm_ros.maps.build import build_map
    from beamckm_ros.maps.channel_map import ChannelMap
    from beamckm_ros.site import Site, load_site

__version__ = "0.1.0"
__all__ = [
    "ChannelMap",
    "Controller",
    "Decision",
    "Flight",
    "Handover",
    "InputError",
    "Report",
    "Site",
    "build_map",
    "load_site",
    "read_flight",
]

# The generated `msg` package lies in the install, which a source checkout would otherwise hide.
__path__ = pkgutil.extend_path(__path__, __name__)

# Importing `beamckm_ros.msg` runs this file, so it loads nothing until asked.
_HOMES = {
    "ChannelMap": "maps.channel_map",
    "Controller": "control.controller",
    "Decision": "control.decisions",
    "Flight": "flights.flight",
    "Handover": "control.decisions",
    "InputError": "errors",
    "Report": "control.decisions",
    "Site": "site",
    "build_map": "maps.build",
    "load_site": "site",
    "read_flight": "flights.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
