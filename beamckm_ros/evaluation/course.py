"""A flight as slots: where the UAV is in each, and where it says that it is."""

import math
from dataclasses import dataclass, fields
from itertools import accumulate

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.track import Floats, Mask
from beamckm_ros.sim.world import DRIFT_S, SLOT_S

LONGEST_H = 12


@dataclass(frozen=True, eq=False)
class Course:
    time_s: Floats
    true_m: Points
    reported_m: Points
    reset_mps: Points  # the velocity in the first slot after a restart; otherwise NaN

    @classmethod
    def of(cls, flight: Flight, sigma_m: float, latency_s: float) -> "Course":
        """Unless a simulator recorded the truth, the flight is true and its error is made up."""
        poses = flight.radio.true_poses if flight.radio else None
        first_s, last_s = (flight.time_s if poses is None else poses[:, 0])[[0, -1]]
        if last_s - first_s > LONGEST_H * 3600:
            raise InputError(
                f"lasts {(last_s - first_s) / 3600:,.0f} h, past the limit of {LONGEST_H}. Check "
                "the unit of its times, or cut it into flights."
            )
        time_s = first_s + SLOT_S * np.arange(round((last_s - first_s) / SLOT_S) + 1)
        time_s = time_s[flight.knows(time_s, SLOT_S)]
        taken_s = time_s - latency_s
        reported_m = flight.position_at(taken_s)
        if poses is None:
            true_m = flight.position_at(time_s)
            reported_m += sigma_m * _drift(len(time_s))
        else:
            true_m = true_position_at(flight, time_s)
        restarted = np.diff(flight.stretch_at(taken_s), prepend=0) > 0
        reset_mps = np.where(restarted[:, None], flight.velocity_at(taken_s), np.nan)
        return cls(time_s, true_m, reported_m, reset_mps)

    def __getitem__(self, chosen: Mask) -> "Course":
        return Course(*(getattr(self, field.name)[chosen] for field in fields(self)))


def true_position_at(flight: Flight, time_s: Floats) -> Points:
    """The simulator's where there is one; otherwise the flight's own."""
    if flight.radio is None or (poses := flight.radio.true_poses) is None:
        return flight.position_at(time_s)
    return np.column_stack([np.interp(time_s, poses[:, 0], axis) for axis in poses.T[1:]])


def _drift(slots: int) -> Points:
    """The simulator's position error, of unit size, and the same in every replay."""
    kept, noise = math.exp(-SLOT_S / DRIFT_S), np.random.default_rng(0).normal(size=(slots, 3))
    noise[1:] *= math.sqrt(1 - kept**2)
    return np.array(list(accumulate(noise, lambda error, new: kept * error + new))).reshape(-1, 3)
