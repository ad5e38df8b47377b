"""What a policy is given and gives back. One policy object follows one UAV."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from beamckm_ros.control.lookup import Floats
from beamckm_ros.radio.arrays import Weights


class Link(NamedTuple):
    station: str
    weights: Weights
    snr: float  # predicted, as a ratio


class Slot(NamedTuple):
    time_s: float
    position_m: Floats
    velocity_mps: Floats
    sigma_m: float


class Reading(NamedTuple):
    """An RSS, with the beam that it measured and where."""

    link: Link
    position_m: Floats
    snr_db: float


# (link, slot) -> the link after SCA through the sampler, started from its beam
Refine = Callable[[Link, Slot], Link]


class Policy(Protocol):
    def decide(
        self, slot: Slot, reading: Reading | None, serving: str | None, shares: Mapping[str, float]
    ) -> tuple[Link, Link | None]:
        """The serving link, and the one to hand over to, if any.

        `shares` has the stations to consider, the serving one among them, and the share of its
        time that each would give this UAV. Without a serving station, the best one serves.
        """
