"""What each stage of training minimises."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from beamckm_ros.model.beam_inputs import BeamInputs, to_level
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.model.readout import Readout
from beamckm_ros.model.scene import LEVEL_CENTRE_DB, LEVEL_UNIT_DB
from beamckm_ros.radio.arrays import random_beams
from beamckm_ros.radio.paths import POWER
from beamckm_ros.training.aligning import alignment_loss
from beamckm_ros.training.examples import Example

Stage = Literal["aligner", "vae", "diffusion", "sampler"]

SCORED_CELLS = 640  # of each crop
DARK_ODDS = 0.2
BEAMS = 8
KL_WEIGHT = 0.02  # more, and the latent carries nothing
DIFFUSION_WEIGHT = 0.2
# A 30 dBm link at 2.4 GHz is lost at this level. Errors below it matter only to stronger stations.
LOST_LEVEL = (-83.0 - LEVEL_CENTRE_DB) / LEVEL_UNIT_DB
LOST_WEIGHT = 0.08


def _scored_db(level: Tensor) -> Tensor:
    return LEVEL_UNIT_DB * nn.functional.leaky_relu(level - LOST_LEVEL, LOST_WEIGHT)


class _Item:
    """One crop, with fresh beams and the cells in which they are scored."""

    def __init__(self, example: Example, model: BeamCkmDiff, rng: np.random.Generator) -> None:
        inputs, truth = BeamInputs(example.scene, model.like), example.truth
        trusted = truth[..., 0, POWER] >= 0
        # Cells are drawn where there is something to learn: outdoors, and not dark on both sides.
        lit = np.maximum(truth[..., 0, POWER], example.scene.paths[..., 0, POWER]) > 1e-10
        outdoors = example.scene.geometry[..., 0] < 0
        odds = np.where(lit, 1.0, DARK_ODDS) * trusted * outdoors + 1e-9
        self.weight = odds.mean()
        drawn = rng.choice(odds.size, SCORED_CELLS, p=odds.ravel() / odds.sum())
        north, east = np.unravel_index(drawn, trusted.shape)
        self.boost = inputs.tensor(np.where(lit[north, east], 1.0, 1 / DARK_ODDS))[:, None]

        array = example.scene.array
        beams = torch.from_numpy(random_beams(array, BEAMS, rng)).to(model.like.device)
        self.correlation = inputs.correlation(beams)
        self.planes, self.pattern = inputs.for_beams(self.correlation[:, :1])
        self.readout = Readout(inputs, north, east)
        levels = to_level(inputs.lags(truth) @ self.correlation)
        self.levels = levels[north, east]
        target = levels[None, None, ..., 0]
        if model.config.output == "paths":
            target = (_scored_db(target) - _scored_db(self.planes[:, :1])) / 5
        self.target = target * inputs.tensor(trusted)

    def error_db(self, model: BeamCkmDiff, cells: Tensor) -> Tensor:
        levels = to_level(self.readout.gains(model, cells, self.correlation))
        error_db = _scored_db(levels) - _scored_db(self.levels[:, : levels.shape[1]])
        return self.weight * (self.boost * error_db.abs()).mean()


class Losses(nn.Module):
    """A module, so that `DistributedDataParallel` can wrap one call for every stage."""

    def __init__(self, model: BeamCkmDiff) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, stage: Stage, batch: Sequence[Any], rng: np.random.Generator
    ) -> dict[str, Tensor]:
        """Named terms, whose sum is the loss.

        `aligner` trains the aligner, on `Footprints`; the other stages take `Example`s.
        `vae` trains the encoder and decoder. `diffusion` trains the DiT on the frozen latent.
        `sampler` goes on with that, and also scores the map that sampling really gives.
        """
        model = self.model
        if stage == "aligner":
            assert model.aligner is not None
            errors = [alignment_loss(model.aligner, city, rng) for city in batch]
            return {"error_left": torch.stack(errors).mean()}
        items = [_Item(example, model, rng) for example in batch]
        planes = torch.cat([model.padded(item.planes) for item in items])
        target = torch.cat([model.padded(item.target) for item in items])
        pattern = torch.cat([item.pattern for item in items])
        condition, skips = model.condition(planes)
        terms = {}
        if model.dit is None:
            latent = model.generate(condition, pattern)
        else:
            with torch.set_grad_enabled(stage == "vae"):
                mean, log_variance = model.encoder(target)
            latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
            if stage == "vae":
                divergence = (mean.square() + log_variance.exp() - 1 - log_variance).mean() / 2
                terms["kl"] = KL_WEIGHT * divergence
            else:
                denoiser = model.denoiser(condition, pattern)
                terms["diffusion"] = DIFFUSION_WEIGHT * model.ddim.loss(denoiser, latent)
            if stage == "sampler":
                latent = model.generate(condition, pattern, torch.randn_like(latent))
        if stage != "diffusion" or model.dit is None:
            decoded = zip(items, model.decoder(latent, skips), strict=True)
            terms["map_db"] = torch.stack([item.error_db(model, c) for item, c in decoded]).mean()
        return terms
