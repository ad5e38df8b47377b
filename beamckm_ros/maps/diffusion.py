"""Compiling the model: run it for a few probe beams, once, and fit each cell's paths."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from beamckm_ros.model.beam_inputs import BeamInputs, to_power
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.model.scene import CANDIDATES, Scene, path_features
from beamckm_ros.radio.arrays import dft_directions, random_beams
from beamckm_ros.radio.paths import POWER, Paths, condense
from beamckm_ros.radio.prior import gain_at_1_m

FIT_ITERATIONS = 40
LOBE_SPREAD = 0.35  # of the fixed lobes, a beamwidth apart, that a bare map is fitted with
_CHUNK = 4096  # cells at a time, to stay in the processor's cache


@torch.inference_mode()
def compile_layer(model: BeamCkmDiff, scene: Scene) -> Paths:
    """[north, east, path, 4], from which any beam's gain follows without the network."""
    inputs = BeamInputs(scene, model.like)
    probes = random_beams(scene.array, model.config.probes, np.random.default_rng(0))
    correlation = inputs.correlation(torch.from_numpy(probes).to(model.like.device))
    decoded = (model(*inputs.for_beams(one)).flatten(0, 2) for one in correlation.split(1, dim=1))
    paths = scene.paths.reshape(-1, CANDIDATES, 4)
    if model.config.output == "paths":
        features = inputs.tensor(path_features(paths)).split(_CHUNK)
        gains = partial(model.path_gains, map_error=scene.map_error)
        logs = [torch.cat(list(map(gains, cells.split(_CHUNK), features))) for cells in decoded]
        # Every probe speaks of the same paths, so the fit is a mean of decibels.
        scales = torch.stack(logs).mean(dim=0).exp()
    else:
        maps = torch.stack([to_power(model.head(cells)) for cells in decoded], dim=1)
        paths = _with_lobes(paths[:, :1], scene)
        scales = torch.cat(
            [
                fit_scales(
                    inputs.lags(paths[at : at + _CHUNK, :, None]) @ correlation,
                    maps[at : at + _CHUNK],
                )
                for at in range(0, len(paths), _CHUNK)
            ]
        )
    paths = paths.copy()
    paths[..., POWER] *= gain_at_1_m(scene.carrier_hz) * scales.cpu().numpy()
    return condense(paths, scene.array).reshape(*scene.paths.shape[:2], -1, 4)


def _with_lobes(direct: Paths, scene: Scene) -> Paths:
    """[cell, 1, 4] -> [cell, 1 + element, 4]: the direct path, and weak lobes all round."""
    lobes = np.empty((len(direct), scene.array.size, 4), np.float32)
    lobes[..., POWER] = 0.01 * direct[..., POWER]
    lobes[..., 1:3], lobes[..., 3] = dft_directions(scene.array), LOBE_SPREAD
    return np.concatenate([direct, lobes], axis=1)


def fit_scales(responses: Tensor, gains: Tensor) -> Tensor:
    """[cell, path, probe] and [cell, probe] -> the [cell, path] scales whose sum gives the gains.

    Multiplicative updates keep every scale positive, and so R positive semidefinite. They lower the
    Itakura-Saito distance, which weighs a faint probe as much as a strong one.
    """
    responses = responses.clamp(min=0) / gains[:, None] + 1e-12
    scales = responses.new_ones(responses.shape[:2])[:, None]
    for _ in range(FIT_ITERATIONS):
        ratio = 1 / (scales @ responses)
        scales = scales * (ratio.square() @ responses.mT) / (ratio @ responses.mT)
    return scales[:, 0]
