"""The `gazebo` source: a model's `OdometryPublisher`, heard through the `gz` command.

That works with every release since Harmonic, and needs no bridge to ROS.
"""

import json
import os
import subprocess
from functools import partial
from typing import Any

from beamckm_ros.flights.live.gz import GzProcess, find_gz
from beamckm_ros.flights.live.local import shifted_m, world_velocity_mps
from beamckm_ros.flights.live.source import Fix, Inputs, Stream, unusable
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

# The first twist is the start position over one step, and it is averaged into the next few.
BOGUS_TWIST_S = 0.5


def gazebo_inputs(_: Site, uav: Uav) -> Inputs:
    find_gz()
    topic = uav.topic or f"/model/{uav.id}/odometry"
    return (Stream(f"Gazebo's {topic}", partial(_Echo, topic), partial(read_odometry, uav)),)


def read_odometry(uav: Uav, line: bytes) -> Fix:
    try:
        message = json.loads(line)
        sec, nsec = _numbers(message["header"].get("stamp", {}), "sec", "nsec")
        position_m = _numbers(message["pose"]["position"], *"xyz")
        attitude = _numbers(message["pose"].get("orientation", {}), *"wxyz")
        body_mps = _numbers(message["twist"].get("linear", {}), *"xyz")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise unusable("not odometry", f"gave {line[:100]!r}, not a gz.msgs.Odometry.") from error
    stamp_s = sec + nsec * 1e-9
    velocity_mps = world_velocity_mps(body_mps, attitude) if stamp_s > BOGUS_TWIST_S else None
    return Fix.checked(stamp_s, shifted_m(uav, position_m), velocity_mps)


def _numbers(part: Any, *keys: str) -> list[float]:
    """Protobuf's JSON leaves zeros out, and quotes long integers and NaN."""
    return [float(part.get(key, 0)) for key in keys]


class _Echo(GzProcess):
    def __init__(self, topic: str) -> None:
        arguments = ["topic", "--echo", "--json-output", "--topic", topic]
        super().__init__([find_gz(), *arguments], stdout=subprocess.PIPE)

    def why_silent(self) -> str:
        if self.exit_code is not None:
            return f"`gz topic` exited with code {self.exit_code}"
        return (
            "is Gazebo running and not paused, has the model an OdometryPublisher, and is "
            f"GZ_PARTITION there {os.environ.get('GZ_PARTITION') or 'unset'} too?"
        )
