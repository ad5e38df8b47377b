"""What is true in a simulated flight, and what the UAV's sensors make of it."""

import math

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.protocol.messages import Measurement
from beamckm_ros.errors import InputError
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.sim.air import Air
from beamckm_ros.sim.scenario import Scenario
from beamckm_ros.site import Site

SLOT_S = 0.1
DRIFT_S = 10.0  # time constant of the position error


class World(Air):
    def __init__(self, site: Site, scenario: Scenario) -> None:
        self._scenario, truth = scenario, ChannelMap.load(scenario.truth, site)
        for route in scenario.routes:
            if not truth.covers(route.waypoints_m).all():
                raise InputError(
                    f"{scenario.truth} runs from {truth.lowest_m} to "
                    f"{truth.highest_m}. Keep the route of {route.uav} within that."
                )
        self._routes = {route.uav: route for route in scenario.routes}
        # Apart, so that the position errors do not depend on how many beams were on.
        self._pose_rng, rss_rng = np.random.default_rng(scenario.seed).spawn(2)
        super().__init__(truth, self._routes, scenario.rss_sigma_db, rss_rng)
        self._errors = {uav: (0.0, self._pose_rng.normal(size=3)) for uav in self._routes}

    def position_m(self, uav: str, flown_s: float) -> NDArray[np.float64]:
        return self._routes[uav].position_m(flown_s)

    def fix_m(self, uav: str, flown_s: float) -> NDArray[np.float64]:
        """The position as the UAV believes it: its error is a Gauss-Markov process."""
        last_s, error = self._errors[uav]
        if elapsed_s := abs(flown_s - last_s):
            kept = math.exp(-elapsed_s / DRIFT_S)
            error = kept * error + math.sqrt(1 - kept**2) * self._pose_rng.normal(size=3)
            self._errors[uav] = (flown_s, error)
        return self.position_m(uav, flown_s) + self._scenario.position_sigma_m * error

    def measure(self, uav: str, flown_s: float, now_s: float) -> list[Measurement]:
        return self.measure_at(uav, self.position_m(uav, flown_s), now_s)
