"""The interface to a radio, and how a station finds its driver."""

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol

from beamckm_ros.errors import InputError
from beamckm_ros.radio.arrays import Weights
from beamckm_ros.site import Station

GROUP = "beamckm_ros.drivers"
# Not in the package's metadata, which a colcon build does not install.
BUILT_IN = (
    EntryPoint("simulated", f"{__name__}:SimulatedDriver", GROUP),
    EntryPoint("udp", "beamckm_ros.stations.udp:UdpDriver", GROUP),
)


class Refusal(Exception):
    """A command that a station will not or cannot obey. The message is a short, fixed reason."""


class Driver(Protocol):
    """A radio, made from its `Station`. It sees only beams that have passed the station's checks.

    Any exception from `steer` or `release` counts as a refusal.
    """

    def steer(self, uav: str, weights: Weights, hold_s: float) -> None:
        """Hold this beam on the UAV, in place of any before it, for at most this long."""

    def release(self, uav: str) -> None:
        """Switch the UAV's beam off."""

    def close(self) -> None:
        """The node is ending, and has released every beam."""


class SimulatedDriver:
    """A radio that obeys at once. The channel simulator hears it on the `applied` topic."""

    def __init__(self, _station: Station) -> None:
        self.beams: dict[str, Weights] = {}

    def steer(self, uav: str, weights: Weights, hold_s: float) -> None:
        self.beams[uav] = weights

    def release(self, uav: str) -> None:
        self.beams.pop(uav, None)

    def close(self) -> None:
        self.beams.clear()


def find_driver(station: Station) -> Callable[[Station], Driver]:
    points = {point.name: point for point in (*entry_points(group=GROUP), *BUILT_IN)}
    if station.driver.name not in points:
        raise InputError(
            f"station {station.id!r}: there is no driver {station.driver.name!r}. Choose from "
            f"{', '.join(sorted(points))}, or install the package that has it."
        )
    return points[station.driver.name].load()
