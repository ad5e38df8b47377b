"""The paper's SCA: in every slot, gradients run back through the decoder and the DDIM sampler."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import torch

from beamckm_ros.control.policy import Link, Slot
from beamckm_ros.control.region import region_m
from beamckm_ros.control.sca import ascend
from beamckm_ros.maps.sources import model_path
from beamckm_ros.model.beam_inputs import BeamInputs
from beamckm_ros.model.checkpoint import load_model
from beamckm_ros.model.cities import scenes_for
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.model.readout import Readout
from beamckm_ros.model.scene import Scene
from beamckm_ros.radio.arrays import Weights
from beamckm_ros.radio.grid import Grid
from beamckm_ros.radio.hardware import nearest_beam
from beamckm_ros.radio.prior import gain_at_1_m
from beamckm_ros.site import Site

ITERATIONS = 10  # L_max
TOLERANCE = 1e-3
STATIONS_IN_MEMORY = 8


class SampledRate:
    """An `Objective`: log₂(1 + budget·J), with J the model's mean gain in the given cells."""

    def __init__(
        self, model: BeamCkmDiff, scene: Scene, north: np.ndarray, east: np.ndarray, budget: float
    ) -> None:
        self._model, self._budget = model, budget * gain_at_1_m(scene.carrier_hz)
        self._inputs = BeamInputs(scene, model.like)
        self._readout = Readout(self._inputs, north, east)

    def __call__(self, weights: Weights) -> tuple[float, Weights]:
        model = self._model
        with torch.enable_grad():
            beam = torch.tensor(weights, device=model.like.device, requires_grad=True)
            correlation = self._inputs.correlation(beam[None])
            cells = model(*self._inputs.for_beams(correlation))[0]
            gain = self._readout.gains(model, cells, correlation).mean().clamp(min=0)
            rate = torch.log1p(self._budget * gain) / math.log(2)
            # Torch gives ∂/∂Re + j·∂/∂Im, which is twice the Wirtinger derivative.
            return rate.item(), torch.autograd.grad(rate, beam)[0].cpu().numpy() / 2


def unrolled_link(
    model: BeamCkmDiff,
    scene: Scene,
    grid: Grid,
    budget: float,
    start: Link,
    slot: Slot,
    limit: Callable[[Weights], Weights] = lambda weights: weights,
) -> Link:
    """SCA through the sampler, on one tile of the scene that is centred on the UAV."""
    tile, size = model.config.tile_cells, np.array([grid.columns, grid.rows])
    region = (region_m(slot.position_m, slot.sigma_m)[:, :2] - grid.bounds_m[:2]) // grid.cell_m
    first = np.clip(region.mean(axis=0) - tile // 2, 0, np.maximum(size - tile, 0)).astype(int)
    east, north = np.clip(region - first, 0, np.minimum(size, tile) - 1).astype(int).T
    crop = scene.crop(slice(first[1], first[1] + tile), slice(first[0], first[0] + tile))
    objective = SampledRate(model, crop, north, east, budget)
    weights, rate = ascend(objective, start.weights, ITERATIONS, TOLERANCE)
    if (limited := limit(weights)) is not weights:  # rounding may lose more than SCA gained
        rates = [(objective(beam)[0], beam) for beam in (start.weights, limited)]
        rate, weights = max(rates, key=lambda pair: pair[0])
    return Link(start.station, weights, 2**rate - 1)


class UnrolledSca:
    """A site's model and scenes, kept for `unrolled_link`."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._model = load_model(model_path(site), site.controller.device)
        self._scenes = lru_cache(STATIONS_IN_MEMORY)(self._make_scenes)
        for station in site.stations[:STATIONS_IN_MEMORY]:  # seconds each: not in a UAV's slot
            self._scenes(station.id)

    def _make_scenes(self, station_id: str) -> tuple[Grid, list[Scene]]:
        site, station = self._site, self._site.station(station_id)
        grid = Grid.around(station, site.area)
        footprints = site.footprints.around(grid.bounds_with(station.position_m))
        map_error = site.controller.map_error
        return grid, scenes_for(self._model, footprints, station, grid, site.carrier_hz, map_error)

    def refine(self, link: Link, slot: Slot) -> Link:
        """SCA from the link's beam, on the layer nearest the UAV."""
        grid, scenes = self._scenes(link.station)
        scene = scenes[np.abs(grid.heights_m - slot.position_m[2]).argmin()]
        station = self._site.station(link.station)
        budget = 10 ** ((station.power_dbm - self._site.noise_dbm) / 10)
        limit = partial(nearest_beam, station)
        return unrolled_link(self._model, scene, grid, budget, link, slot, limit)
