"""The channel from every station of a site to every point of its airspace."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.maps.field import Field
from beamckm_ros.radio.covariance import covariance_of, gain_of
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import Paths
from beamckm_ros.site import Site, Station
from beamckm_ros.tensorfile import read_tensors, write_tensors

NO_GAIN_DB = -250.0  # what a point that no path reaches reads
_CHUNK = 16_384


class ChannelMap:
    """`source` says what really made it."""

    def __init__(self, site: Site, fields: Mapping[str, Field], source: str) -> None:
        self.site, self.fields, self.source = site, dict(fields), source
        heights_m = next(iter(self.fields.values())).grid.heights_m
        margin_m = site.area.cell_m
        half_m = site.area.size_m / 2 + margin_m
        self.lowest_m = (-half_m, -half_m, float(heights_m[0]) - margin_m)
        self.highest_m = (half_m, half_m, float(heights_m[-1]) + margin_m)

    def covers(self, positions_m: ArrayLike) -> NDArray[np.bool_]:
        """Whether each [..., 3] position is in the mapped volume, or within a cell of it."""
        at = np.asarray(positions_m)
        return np.asarray(np.all((at >= self.lowest_m) & (at <= self.highest_m), axis=-1))

    def gain_db(
        self, station: str, weights: ArrayLike, positions_m: ArrayLike
    ) -> NDArray[np.float64]:
        """[n, (east, north, up)] -> [n]: a beam's gain, path loss included."""
        array = self.site.station(station).array
        beam = np.asarray(weights, complex)
        if beam.shape != (array.size,) or not np.isfinite(beam).all():
            raise InputError(f"station {station!r} takes {array.size} finite weights in one row")
        gain = self._each(station, positions_m, lambda paths: gain_of(paths, array, beam[None]))
        return 10 * np.log10(np.maximum(gain[..., 0], 10 ** (NO_GAIN_DB / 10)))

    def covariance(self, station: str, positions_m: ArrayLike) -> NDArray[np.complex128]:
        """[n, 3] -> [n, element, element]: R, such that a beam w has the gain wᴴRw."""
        array = self.site.station(station).array
        return self._each(station, positions_m, lambda paths: covariance_of(paths, array))

    def _each(
        self, station: str, positions_m: ArrayLike, of_paths: Callable[[Paths], NDArray[Any]]
    ) -> NDArray[Any]:
        at = np.asarray(positions_m, float)
        if at.shape[-1:] != (3,):
            raise InputError(f"positions are (east, north, up); got the shape {at.shape}")
        flat = at.reshape(-1, 3)
        if not (covered := self.covers(flat)).all():
            raise InputError(
                f"{tuple(flat[~covered][0].tolist())} is outside the mapped volume, from "
                f"{self.lowest_m} to {self.highest_m}. Widen `area`, or filter with `covers`."
            )
        chunks = np.array_split(flat, len(flat) // _CHUNK + 1)
        values = np.concatenate([of_paths(self.fields[station].paths_at(c)) for c in chunks])
        return values.reshape(*at.shape[:-1], *values.shape[1:])

    def check_fits(self, site: Site) -> None:
        """Refuse a site whose stations are not those that this map was made for."""
        made_for = {station.id: radio_facts(self.site, station) for station in self.site.stations}
        _check_stations(made_for, site, "the map")

    def save(self, path: str | os.PathLike[str]) -> None:
        facts = {
            "stations": {s.id: radio_facts(self.site, s) for s in self.site.stations},
            "source": self.source,
            "heights_m": next(iter(self.fields.values())).grid.heights_m.tolist(),
        }
        write_tensors(Path(path), "map", {k: f.packed for k, f in self.fields.items()}, facts)

    @classmethod
    def load(cls, path: str | os.PathLike[str], site: Site) -> "ChannelMap":
        """Open what `save` wrote, for the same stations."""
        arrays, facts = read_tensors(Path(path), "map")
        _check_stations(facts["stations"], site, str(path))
        fields = {
            s.id: Field(Grid.around(s, site.area, facts["heights_m"]), arrays[s.id])
            for s in site.stations
        }
        return cls(site, fields, facts["source"])


def radio_facts(site: Site, station: Station) -> dict[str, Any]:
    """All that decides a station's field, apart from the buildings, the layers and the source."""
    return station.model_dump(
        mode="json", include={"position", "heading_deg", "tilt_deg", "range_m", "array"}
    ) | {"carrier_hz": site.carrier_hz, "size_m": site.area.size_m, "cell_m": site.area.cell_m}


def _check_stations(made_for: dict[str, dict[str, Any]], site: Site, what: str) -> None:
    for station in site.stations:
        if station.id not in made_for:
            raise InputError(f"{what} has no station {station.id!r}. Build it for this site.")
        for key, value in radio_facts(site, station).items():
            if made_for[station.id].get(key) != value:
                raise InputError(
                    f"{what} was made for another {key} of station {station.id!r}. Build it again."
                )
