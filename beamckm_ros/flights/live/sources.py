"""Every source of poses, by its name in the site file."""

import pkgutil

from beamckm_ros.flights.live.source import Inputs
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

# Imported only when used, so that no source needs another's libraries.
_MODULES = {
    "pose": "local",
    "odometry": "local",
    "px4": "px4",
    "mavros": "navsat",
    "ardupilot": "navsat",
    "mavlink": "mavlink",
    "gazebo": "gazebo",
}


def inputs_of(site: Site, uav: Uav) -> Inputs:
    """Opens nothing. The readers remember earlier messages, so each listener needs its own."""
    make = pkgutil.resolve_name(f"{__package__}.{_MODULES[uav.source]}:{uav.source}_inputs")
    return make(site, uav)
