"""BeamCKMDiff as a whole: F(buildings, station, w)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from beamckm_ros.model.aligner import Aligner
from beamckm_ros.model.condition import ConditionEncoder
from beamckm_ros.model.config import ModelConfig
from beamckm_ros.model.ddim import Ddim, Denoiser
from beamckm_ros.model.dit import DiT
from beamckm_ros.model.scene import PRIOR
from beamckm_ros.model.vae import Decoder, Encoder, MapHead, PathHead

NOISE_SEED = 0
TRUSTED_FROM_ERROR = 0.5


class BeamCkmDiff(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder, self.decoder = Encoder(config), Decoder(config)
        self.head = (PathHead if config.output == "paths" else MapHead)(config.decoder_widths[-1])
        self.condition = ConditionEncoder(config)
        self.dit = DiT(config) if config.depth else None
        self.ddim = Ddim(config)
        self.aligner = Aligner() if config.aligner else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def like(self) -> Tensor:
        """A tensor with the model's device and precision."""
        return self.decoder.entry.weight

    def denoiser(self, condition: Tensor, pattern: Tensor) -> Denoiser:
        dit = self.dit
        assert dit is not None
        return lambda latent, time: dit(latent, condition, time, pattern)

    def generate(self, condition: Tensor, pattern: Tensor, noise: Tensor | None = None) -> Tensor:
        """A latent. By default from the one seeded z_T, which makes F deterministic."""
        shape = (self.config.latent_channels, *condition.shape[2:])
        if self.dit is None:
            return condition[:, : shape[0]]
        if noise is None:
            # Drawn on the CPU, so that every device starts from the same numbers.
            noise = torch.randn(shape, generator=torch.Generator().manual_seed(NOISE_SEED))
            noise = noise.to(condition).expand(len(condition), *shape)
        return self.ddim.sample(self.denoiser(condition, pattern), noise)

    def path_gains(self, cells: Tensor, features: Tensor, map_error: float) -> Tensor:
        """[cell, C] and [cell, candidate, feature] -> [cell, candidate] natural logs of gain."""
        logs = self.head(cells, features)
        if self.training:
            return logs
        wrong = min(map_error / TRUSTED_FROM_ERROR, 1)
        trust = self.config.exact_trust + wrong * (1 - self.config.exact_trust)
        added = math.log(wrong**2 + 1e-6)  # an exact map has no near misses
        return torch.cat([trust * logs[:, PRIOR], added + logs[:, PRIOR.stop :]], dim=1)

    def padded(self, planes: Tensor) -> Tensor:
        """[B, plane, H, W], continued north and east to whole tiles."""
        north, east = (-size % self.config.tile_cells for size in planes.shape[2:])
        planes = functional.pad(planes, (0, east, 0, north), mode="replicate")
        return planes.contiguous(memory_format=torch.channels_last)

    def forward(self, planes: Tensor, pattern: Tensor) -> Tensor:
        """[B, plane, H, W] and [B, point] -> [B, H, W, C] features, for `head`."""
        condition, skips = self.condition(self.padded(planes))
        cells = self.decoder(self.generate(condition, pattern), skips)
        return cells[:, : planes.shape[2], : planes.shape[3]]
