"""What the controller, the stations and the UAVs tell each other. `msg/` documents each field."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from beamckm_ros.radio.arrays import Weights

GONE = "gone"  # the state of a link that has been given up


def no_weights() -> Weights:
    return np.empty(0, complex)


class Step(IntEnum):
    PREPARE = 1
    SWITCH = 2
    RELEASE = 3


@dataclass(frozen=True, eq=False)
class Beam:
    uav: str
    station: str
    sequence: int
    expiry_s: float
    weights: Weights


@dataclass(frozen=True)
class Status:
    uav: str
    station: str
    sequence: int
    step: Step
    accepted: bool
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Command:
    uav: str
    station: str
    sequence: int
    expiry_s: float
    step: Step
    weights: Weights = field(default_factory=no_weights)

    def answer(self, refusal: str = "") -> Status:
        return Status(self.uav, self.station, self.sequence, self.step, not refusal, refusal)

    def is_answered_by(self, status: Status) -> bool:
        asked = (self.uav, self.station, self.sequence, self.step)
        return asked == (status.uav, status.station, status.sequence, status.step)


@dataclass(frozen=True)
class Link:
    uav: str
    station: str
    sequence: int
    state: str
    predicted_rss_dbm: float
    target: str = ""
    handover_sequence: int = 0


@dataclass(frozen=True)
class Measurement:
    uav: str
    station: str
    sequence: int
    time_s: float
    rss_dbm: float


Outgoing = Beam | Command | Link
