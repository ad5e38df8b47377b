"""What UAVs have in common: the stations that matter in each district, and their load."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from beamckm_ros.control.lookup import Floats
from beamckm_ros.control.region import region_m
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.site import Site, Station

DISTRICT_M = 32.0
SHORTLIST = 3  # times the number of candidates: this many of the nearest are looked up in the map
ABSENT_AFTER_S = 10.0


class Clusters:
    """UAVs in one cube of airspace share a short list of stations, whatever the network's size."""

    def __init__(self, site: Site, channel_map: ChannelMap) -> None:
        self._site, self._map = site, channel_map
        self._positions_m = np.array([station.position_m for station in site.stations])
        self._of_district = lru_cache(maxsize=100_000)(self._rank)

    def around(self, position_m: Floats) -> tuple[str, ...]:
        east, north, up = position_m.tolist()
        return self._of_district(east // DISTRICT_M, north // DISTRICT_M, up // DISTRICT_M)

    def _rank(self, *district: float) -> tuple[str, ...]:
        count, centre_m = self._site.controller.candidates, (np.array(district) + 0.5) * DISTRICT_M
        nearest = np.argsort(np.linalg.norm(self._positions_m - centre_m, axis=1))
        stations = [self._site.stations[index] for index in nearest[: SHORTLIST * count]]
        if len(stations) > count:
            points_m = region_m(centre_m, DISTRICT_M / 3).clip(
                self._map.lowest_m, self._map.highest_m
            )

            def mean_rate(station: Station) -> float:
                power = self._map.fields[station.id].paths_at(points_m)[..., 0].max(axis=1)
                budget = station.array.size * 10 ** (
                    (station.power_dbm - self._site.noise_dbm) / 10
                )
                return float(np.log1p(budget * power).mean())

            stations.sort(key=mean_rate, reverse=True)
        return tuple(station.id for station in stations[:count])


class Load:
    """A station shares its time equally among its UAVs."""

    def __init__(self) -> None:
        self._heard_s: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._stations: dict[str, str] = {}

    def place(self, uav: str, station: str, time_s: float) -> None:
        self.remove(uav)
        self._stations[uav], self._heard_s[station][uav] = station, time_s

    def remove(self, uav: str) -> None:
        if uav in self._stations:
            del self._heard_s[self._stations.pop(uav)][uav]

    def share(self, uav: str, station: str, time_s: float) -> float:
        """The share of the station's time that this UAV has, or would have."""
        heard_s = self._heard_s[station]
        # The first entry is the one that has been silent longest.
        while heard_s and abs(time_s - next(iter(heard_s.values()))) > ABSENT_AFTER_S:
            self.remove(next(iter(heard_s)))
        return 1 / (len(heard_s) + (uav not in heard_s))
