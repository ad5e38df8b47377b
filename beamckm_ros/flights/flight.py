"""A flight, cleaned and in one frame."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.radio_log import RadioLog
from beamckm_ros.flights.track import Floats, Mask

VELOCITY_WINDOW_S = 0.2  # a recorder's clock is too bursty for a shorter one


@dataclass(frozen=True, eq=False)
class Flight:
    """The valid samples of one vehicle."""

    time_s: Floats  # [n], rising from 0
    position_m: Points  # [n, (east, north, up)]
    restarts: Mask  # [n]: after a reset, a jump, a gap or a step of the clock
    name: str = ""  # of the file
    source: str = ""  # the topic, message or columns that it came from
    uav: str = ""
    planned: bool = False
    dropped: dict[str, int] = field(default_factory=dict)  # samples, by cause
    notes: tuple[str, ...] = ()  # what was missing, damaged or assumed
    radio: RadioLog | None = None

    @property
    def velocity_mps(self) -> Points:
        return self.velocity_at(self.time_s)

    def position_at(self, time_s: Floats) -> Points:
        """Straight lines between samples, but none across a restart."""
        first_s, last_s = self._stretch_s(time_s)
        within_s = np.clip(time_s, first_s, last_s)
        return np.column_stack([np.interp(within_s, self.time_s, at) for at in self.position_m.T])

    def velocity_at(self, time_s: Floats) -> Points:
        """From samples on the same side of every restart, so that a jump makes none."""
        window_s = time_s + np.array([[-0.5], [0.5]]) * VELOCITY_WINDOW_S
        before_s, after_s = np.clip(window_s, *self._stretch_s(time_s))
        moved_m = self.position_at(after_s) - self.position_at(before_s)
        return moved_m / np.maximum(after_s - before_s, VELOCITY_WINDOW_S / 2)[:, None]

    def knows(self, time_s: Floats, within_s: float) -> Mask:
        """Whether each time is no further than this into a gap, or beyond an end."""
        first_s, last_s = self._stretch_s(time_s)
        return (first_s - within_s <= time_s) & (time_s <= last_s + within_s)

    def stretch_at(self, time_s: Floats) -> NDArray[np.intp]:
        """How many restarts have come by each time."""
        return np.searchsorted(self.time_s[self.restarts], time_s, "right")

    def _stretch_s(self, time_s: Floats) -> tuple[Floats, Floats]:
        starts, stretch = np.flatnonzero(self.restarts), self.stretch_at(time_s)
        return self.time_s[np.r_[0, starts]][stretch], self.time_s[np.r_[starts - 1, -1]][stretch]
