"""One sample of a data set: a station among buildings, and its ray-traced channel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.errors import InputError
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.paths import Paths
from beamckm_ros.site import Site, Station
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.tensorfile import Arrays, read_tensors, write_tensors


@dataclass(frozen=True)
class Sample:
    """Self-contained, so that a data set outlives the city files and the priors of its day."""

    site: Site  # with one station; its buildings are `footprints`
    footprints: Footprints
    heights_m: NDArray[np.float64]
    truth: Paths  # [layer, north, east, path, 4]
    rays: int

    @property
    def station(self) -> Station:
        return self.site.stations[0]

    @property
    def grid(self) -> Grid:
        return Grid.around(self.station, self.site.area, self.heights_m)

    def save(self, path: Path) -> None:
        outlines = shapely.to_wkb(shapely.GeometryCollection(list(self.footprints.outlines)))
        arrays: Arrays = {
            "outlines_wkb": np.frombuffer(outlines, np.uint8),
            "roofs_m": self.footprints.heights_m,
            "heights_m": self.heights_m,
            "truth": self.truth,
        }
        kept = {"name", "origin", "area", "carrier_hz", "noise_dbm", "stations"}
        site = self.site.model_dump(mode="json", include=kept)
        write_tensors(path, "sample", arrays, {"site": site, "rays": self.rays})

    @classmethod
    def load(cls, path: Path) -> "Sample":
        arrays, facts = read_tensors(path, "sample")
        outlines = shapely.get_parts(shapely.from_wkb(arrays["outlines_wkb"].tobytes()))
        footprints = Footprints(outlines, arrays["roofs_m"])
        site = Site.model_validate(facts["site"])
        return cls(site, footprints, arrays["heights_m"], arrays["truth"], facts["rays"])


def sample_paths(folder: Path) -> list[Path]:
    """The samples of a data set, in a fixed order."""
    paths = sorted(folder.glob("sample-*.safetensors"))
    if not paths:
        raise InputError(f"{folder}: holds no sample. Make a data set with `beamckm dataset`.")
    return paths
