"""The sources of a station's field, and which of them really serves a station."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from beamckm_ros.maps.field import Packed, pack
from beamckm_ros.radio import prior
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.sionna_check import require_sionna
from beamckm_ros.site import Site, Station
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.site.control import Source

if TYPE_CHECKING:
    from beamckm_ros.model.network import BeamCkmDiff

SHIPPED_MODEL = Path(__file__).parents[1] / "model" / "weights" / "small.safetensors"
SHIPPED_CELL_M = (2.0, 8.0)  # the shipped model has been measured on no others


def model_path(site: Site) -> Path:
    return site.controller.model or SHIPPED_MODEL


def real_source(site: Site) -> tuple[Source, str]:
    """The source that will make the map, and why, if it is not the one that was asked for."""
    if site.controller.source == "diffusion" and site.controller.model is None:
        if site.buildings is None:
            return "prior", "an open field leaves the model nothing to correct"
        low_m, high_m = SHIPPED_CELL_M
        if not low_m <= site.area.cell_m <= high_m:
            return "prior", f"the shipped model is for cells of {low_m:g} to {high_m:g} m"
    return site.controller.source, ""


class FieldMaker:
    """Loads torch or Sionna only if a field has to be made with it."""

    def __init__(self, site: Site, source: Source) -> None:
        self._site, self._source = site, source

    def __call__(self, footprints: Footprints, station: Station, grid: Grid) -> Packed:
        carrier_hz = self._site.carrier_hz
        if self._source == "diffusion":
            from beamckm_ros.maps.diffusion import compile_layer
            from beamckm_ros.model.cities import scenes_for

            map_error = self._site.controller.map_error
            scenes = scenes_for(self._model, footprints, station, grid, carrier_hz, map_error)
            return np.stack([pack(compile_layer(self._model, scene)) for scene in scenes])
        if self._source == "raytrace":
            require_sionna()
            from beamckm_ros.radio.tracer import build_scene, trace_paths

            return pack(trace_paths(build_scene(footprints, carrier_hz), station, grid, carrier_hz))
        make = prior.multipath if self._source == "prior" else prior.line_of_sight
        return pack(make(footprints, station, grid, carrier_hz))

    @cached_property
    def _model(self) -> "BeamCkmDiff":
        from beamckm_ros.model.checkpoint import load_model

        return load_model(model_path(self._site), self._site.controller.device)
