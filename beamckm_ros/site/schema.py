"""The site file's keys, their bounds and their defaults."""

import math
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError, field_validator, model_validator

from beamckm_ros.errors import InputError
from beamckm_ros.site.control import ControllerSettings
from beamckm_ros.site.nodes import NodeSettings, Uav
from beamckm_ros.site.radios import MAX_CODEBOOK_BEAMS, DriverSettings, Hardware
from beamckm_ros.site.section import RosName, Section, explain

if TYPE_CHECKING:
    from beamckm_ros.site.buildings import Footprints

FORMAT_VERSION = 1
MAX_ELEMENTS = 256
MAX_CELLS_PER_STATION = 8_000_000


class Origin(Section):
    """Ground level at east 0, north 0."""

    lat: float = Field(ge=-90, le=90, description="Latitude, degrees")
    lon: float = Field(ge=-180, le=180, description="Longitude, degrees")
    alt_amsl_m: float = Field(0, ge=-500, le=9000, description="Ground above mean sea level")

    @property
    def knows_ground(self) -> bool:
        """Whether `alt_amsl_m` was stated. A stated 0 counts."""
        return "alt_amsl_m" in self.model_fields_set


class Area(Section):
    """The mapped volume: a square centred on the origin, in layers."""

    size_m: float = Field(512, ge=16, le=20_000, description="Side of the square")
    cell_m: float = Field(
        4, ge=0.5, le=50, description="Side of a cell; layers are no further apart"
    )
    min_up_m: float = Field(20, gt=0, le=2000, description="Lowest layer")
    max_up_m: float = Field(120, gt=0, le=2000, description="Highest layer")

    @model_validator(mode="after")
    def _check_order(self) -> "Area":
        if self.max_up_m < self.min_up_m:
            raise ValueError("max_up_m is below min_up_m; swap them")
        return self

    @property
    def cells(self) -> int:
        """Cells along one side."""
        return math.ceil(self.size_m / self.cell_m - 1e-9)

    @property
    def heights_m(self) -> NDArray[np.float64]:
        """Evenly spaced layers over the whole altitude range."""
        gaps = math.ceil((self.max_up_m - self.min_up_m) / self.cell_m - 1e-9)
        return np.linspace(self.min_up_m, self.max_up_m, gaps + 1)


class Array(Section):
    """A uniform linear or planar array."""

    columns: int = Field(16, ge=1, le=64, description="Elements across")
    rows: int = Field(1, ge=1, le=64, description="Elements down")
    spacing: float = Field(0.5, ge=0.1, le=1.5, description="Between elements, in wavelengths")
    element: Literal["isotropic", "3gpp"] = Field(
        "isotropic", description="Element pattern; `3gpp` is that of TR 38.901"
    )

    @model_validator(mode="after")
    def _check_size(self) -> "Array":
        if self.size > MAX_ELEMENTS:
            raise ValueError(f"{self.size} elements are past the limit of {MAX_ELEMENTS}")
        return self

    @property
    def size(self) -> int:
        return self.columns * self.rows


class Position(Section):
    """A place in the site's frame."""

    east_m: float = Field(ge=-50_000, le=50_000, description="East of the origin")
    north_m: float = Field(ge=-50_000, le=50_000, description="North of the origin")
    up_m: float = Field(gt=0, le=2000, description="Above the ground")


class _GeodeticPosition(Section):
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    up_m: float


class Station(Section):
    """A base station with one array."""

    id: RosName = Field(description="A ROS name, unique across stations and UAVs")
    position: Position = Field(description="`{east_m, north_m, up_m}` or `{lat, lon, up_m}`")
    heading_deg: float = Field(0, ge=-360, le=360, description="Boresight; 0 is north, 90 is east")
    tilt_deg: float = Field(0, ge=-90, le=90, description="Boresight above the horizon")
    power_dbm: float = Field(30, ge=-50, le=90, description="Transmit power")
    range_m: float = Field(
        512, ge=16, le=20_000, description="Its map reaches this far east, west, north and south"
    )
    array: Array = Array()
    hardware: Hardware = Hardware()
    driver: DriverSettings = DriverSettings()

    @model_validator(mode="after")
    def _check_codebook(self) -> "Station":
        array, hardware = self.array, self.hardware
        if any(len(beam) != array.size for beam in hardware.codebook_deg or ()):
            raise ValueError(f"each beam in codebook_deg needs {array.size} phases")
        axes = (array.columns > 1) + (array.rows > 1)
        if array.size * (hardware.dft_codebook or 1) ** axes > MAX_CODEBOOK_BEAMS:
            raise ValueError(f"dft_codebook gives more than {MAX_CODEBOOK_BEAMS} beams; lower it")
        return self

    @property
    def position_m(self) -> NDArray[np.float64]:
        return np.array([self.position.east_m, self.position.north_m, self.position.up_m])


class Site(Section):
    """Everything in a site file."""

    version: int = Field(FORMAT_VERSION, ge=1, description="Of the file's format")
    name: str = Field("site", max_length=200, description="Shown in reports")
    origin: Origin
    buildings: Path | None = Field(
        None, description="GeoJSON, `.osm` or `.osm.pbf`; without it, an open field"
    )
    area: Area = Area()
    carrier_hz: float = Field(2.4e9, ge=1e8, le=3e11, description="Carrier frequency")
    noise_dbm: float = Field(-87, ge=-200, le=0, description="Noise power at the UAV")
    stations: tuple[Station, ...] = Field(min_length=1, max_length=1000)
    controller: ControllerSettings = ControllerSettings()
    nodes: NodeSettings = NodeSettings()
    uavs: tuple[Uav, ...] = Field((), max_length=1000)

    @field_validator("version")
    @classmethod
    def _check_version(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"format {version} is newer than this release; upgrade beamckm_ros")
        return version

    @field_validator("stations", mode="before")
    @classmethod
    def _project_positions(cls, stations: Any, info: Any) -> Any:
        if not isinstance(stations, list) or "origin" not in info.data:
            return stations
        return [_in_site_frame(station, info.data["origin"]) for station in stations]

    @model_validator(mode="after")
    def _check_stations(self) -> "Site":
        ids = [station.id for station in self.stations] + [uav.id for uav in self.uavs]
        name, count = Counter(ids).most_common(1)[0]
        if count > 1:
            raise ValueError(f"the id {name!r} is used {count} times; give each its own")
        area = self.area
        for station in self.stations:
            outside_m = np.abs(station.position_m[:2]).max() - area.size_m / 2
            if outside_m >= station.range_m:
                raise ValueError(
                    f"station {station.id!r} is {outside_m:.0f} m outside the area, beyond its "
                    "range_m; check its position and the origin"
                )
            cells = min(area.cells, 2 * station.range_m / area.cell_m) ** 2 * len(area.heights_m)
            if cells > MAX_CELLS_PER_STATION:
                raise ValueError(
                    f"station {station.id!r} would map {cells:,.0f} cells, past the limit of "
                    f"{MAX_CELLS_PER_STATION:,}; raise area.cell_m or lower its range_m"
                )
        return self

    def station(self, station_id: str) -> Station:
        for station in self.stations:
            if station.id == station_id:
                return station
        known = ", ".join(station.id for station in self.stations[:20])
        raise InputError(f"site {self.name!r} has no station {station_id!r}; it has {known}")

    def with_controller(self, **settings: object) -> "Site":
        """A copy with some `controller` settings replaced."""
        try:
            controller = ControllerSettings.model_validate(self.controller.model_dump() | settings)
        except ValidationError as error:
            raise InputError(f"controller: {explain(error)}") from error
        return self.model_copy(update={"controller": controller})

    @property
    def footprints(self) -> "Footprints":
        """The buildings, as their file has them now."""
        # Imported late: drivers and agents read the site but need no geometry libraries.
        from beamckm_ros.site.building_file import BuildingFile, site_buildings
        from beamckm_ros.site.buildings import Footprints

        if self.buildings is None:
            return Footprints.none()
        file = BuildingFile.read(self.buildings)
        return site_buildings(file, self.origin.lat, self.origin.lon, self.area.size_m)


def _in_site_frame(station: Any, origin: Origin) -> Any:
    """The station's entry, with a position given by `lat` and `lon` turned into metres."""
    position = station.get("position") if isinstance(station, dict) else None
    if not isinstance(position, dict) or not {"lat", "lon"} & position.keys():
        return station
    from beamckm_ros.site.frames import LocalFrame

    try:
        at = _GeodeticPosition.model_validate(position)
    except ValidationError as error:
        raise ValueError(f"position of {station.get('id')!s:.70}: {explain(error)}") from error
    east_m, north_m = LocalFrame(origin.lat, origin.lon).to_site_m(np.array([at.lon, at.lat]))
    if (distance_m := math.hypot(east_m, north_m)) > 50_000:
        raise ValueError(
            f"{station.get('id')!s:.70} is {distance_m / 1000:.0f} km from the origin; "
            "are lat and lon swapped?"
        )
    return station | {"position": {"east_m": east_m, "north_m": north_m, "up_m": at.up_m}}
