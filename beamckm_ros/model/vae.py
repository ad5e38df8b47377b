"""DeepVAE: between a beam's map, less its prior, and a latent."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from beamckm_ros.model.blocks import Residual, halving_stages, zeroed
from beamckm_ros.model.config import ModelConfig
from beamckm_ros.model.scene import CANDIDATES, DIRECT, NEAR, PATH_FEATURES

PATH_WIDTH = 16
GAIN_RANGE = 9.0  # a path's power changes by at most e to this


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *halving_stages((1, *config.vae_widths), config.norm_groups),
            nn.Conv2d(config.vae_widths[-1], 2 * config.latent_channels, 1),
        )

    def forward(self, target: Tensor) -> tuple[Tensor, Tensor]:
        """[B, 1, H, W] -> the mean and log variance of the latent, [B, Z, h, w]."""
        mean, log_variance = self.layers(target).chunk(2, dim=1)
        return mean, log_variance.clamp(-10, 4)


class Decoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        widths, groups = config.decoder_widths, config.norm_groups
        self.entry = nn.Conv2d(config.latent_channels, widths[0], 3, padding=1)
        # Convolutions cost most at full resolution, where the skip has already brought the detail.
        last_kernel = 1 if config.output == "paths" else 3
        self.blocks = nn.ModuleList(
            Residual(width, groups, 3 if stage < len(widths) - 1 else last_kernel)
            for stage, width in enumerate(widths)
        )
        self.doublings = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in pairwise(widths))

    def forward(self, latent: Tensor, skips: Sequence[Tensor]) -> Tensor:
        """[B, Z, h, w] -> [B, H, W, C]. `skips` are the condition encoder's, coarsest first."""
        x = self.entry(latent)
        for stage, block in enumerate(self.blocks):
            if stage:
                x = self.doublings[stage - 1](x)
            x = block(x + skips[stage] if skips else x)
        return x.permute(0, 2, 3, 1)


class PathHead(nn.Module):
    """A gain for each of a cell's candidate paths. The prior's edges stay as sharp as they were."""

    start: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_cell = nn.Sequential(nn.SiLU(), nn.Linear(width, PATH_WIDTH))
        self.of_path = nn.Linear(PATH_FEATURES, PATH_WIDTH, bias=False)
        self.of_rank = nn.Parameter(0.1 * torch.randn(CANDIDATES, PATH_WIDTH))
        self.mix = nn.Sequential(
            nn.SiLU(),
            nn.Linear(PATH_WIDTH, PATH_WIDTH),
            nn.SiLU(),
            zeroed(nn.Linear(PATH_WIDTH, 1)),
        )
        start = torch.zeros(CANDIDATES)  # untrained, it gives the prior and little else
        start[NEAR], start[DIRECT:] = -4.0, -4.0
        self.register_buffer("start", start, persistent=False)

    def forward(self, cells: Tensor, paths: Tensor) -> Tensor:
        """[..., C] and [..., candidate, feature] -> [..., candidate] natural logs of gain."""
        hidden = self.of_cell(cells).unsqueeze(-2) + self.of_path(paths) + self.of_rank
        return self.start + GAIN_RANGE * torch.tanh(self.mix(hidden).squeeze(-1) / 3)


class MapHead(nn.Module):
    """The paper's output: the beam's gain itself, through a sigmoid."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.SiLU(), nn.Linear(width, 1), nn.Sigmoid())

    def forward(self, cells: Tensor) -> Tensor:
        """[..., C] -> [...] levels, as in `scene.level`, from -2 to 3."""
        return 5 * self.layers(cells).squeeze(-1) - 2
