"""The interface to a radio, and the simulated radio."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from beamckm_ros.control.protocol.messages import Beam, no_weights


class Refusal(Exception):
    """A command that a station will not or cannot obey. The message is a short, fixed reason."""


class Driver(Protocol):
    """A radio. It sees only beams that have passed the station's checks."""

    def steer(self, beam: Beam) -> None:
        """Hold this beam on its UAV, in place of any before it, or raise `Refusal`."""

    def release(self, beam: Beam) -> None:
        """Switch this beam off."""


class SimulatedDriver:
    """Radiates into the channel simulator, by telling it each beam that goes on or off."""

    def __init__(self, radiate: Callable[[Beam], None]) -> None:
        self._radiate = radiate

    def steer(self, beam: Beam) -> None:
        self._radiate(beam)

    def release(self, beam: Beam) -> None:
        self._radiate(replace(beam, weights=no_weights()))
