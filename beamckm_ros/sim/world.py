"""What is true in a simulated flight, and what the UAV's sensors make of it."""

import math

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.protocol.messages import Beam, Measurement
from beamckm_ros.errors import InputError
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.scenario import Scenario
from beamckm_ros.site import Site

SLOT_S = 0.1
DRIFT_S = 10.0  # time constant of the position error


class World:
    def __init__(self, site: Site, scenario: Scenario) -> None:
        self._site, self._scenario = site, scenario
        self._truth = ChannelMap.load(scenario.truth, site)
        for route in scenario.routes:
            if not self._truth.covers(route.waypoints_m).all():
                raise InputError(
                    f"{scenario.truth} runs from {self._truth.lowest_m} to "
                    f"{self._truth.highest_m}. Keep the route of {route.uav} within that."
                )
        self._routes = {route.uav: route for route in scenario.routes}
        self._beams: dict[str, dict[str, Beam]] = {uav: {} for uav in self._routes}
        # Apart, so that the position errors do not depend on how many beams were on.
        self._pose_rng, self._rss_rng = np.random.default_rng(scenario.seed).spawn(2)
        self._errors = {uav: (0.0, self._pose_rng.normal(size=3)) for uav in self._routes}

    def radiate(self, beam: Beam) -> None:
        """Put a beam on the air until it expires; one without weights goes off."""
        elements = next((s.array.size for s in self._site.stations if s.id == beam.station), None)
        if elements is None or len(beam.weights) not in (0, elements):
            raise InputError("beam fits no station")
        if not np.all(np.abs(beam.weights) <= 2):
            raise InputError("beam over power or not finite")
        beams = self._beams.get(beam.uav, {})
        if len(beam.weights):
            beams[beam.station] = beam
        else:
            beams.pop(beam.station, None)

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
        """The RSS of each beam that is on the air for this UAV."""
        position_m, measurements = self.position_m(uav, flown_s), []
        for beam in self._beams[uav].values():
            if now_s <= beam.expiry_s:
                gain_db = self._truth.gain_db(beam.station, beam.weights, position_m[None])[0]
                rss_dbm = self._site.station(beam.station).power_dbm + float(gain_db)
                rss_dbm = max(rss_dbm, self._site.noise_dbm + LOST_SNR_DB)
                rss_dbm += self._rss_rng.normal(0, self._scenario.rss_sigma_db)
                measurements.append(Measurement(uav, beam.station, beam.sequence, now_s, rss_dbm))
        return measurements
