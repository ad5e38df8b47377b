"""The condition encoder: buildings, station and the beam's prior, down to the latent's size."""

from torch import Tensor, nn

from beamckm_ros.model.blocks import halving_stages, zeroed
from beamckm_ros.model.config import ModelConfig
from beamckm_ros.model.scene import PLANES


class ConditionEncoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._feeds_decoder = config.output == "paths"
        self._planes = PLANES + 2 if self._feeds_decoder else 3
        stem_width = config.decoder_widths[-1]
        self.trunk = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(self._planes, stem_width, 3, padding=1), nn.SiLU()),
                *halving_stages((stem_width, *config.condition_widths), config.norm_groups),
            ]
        )
        self.exit = zeroed(nn.Conv2d(config.condition_widths[-1], config.condition_channels, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, list[Tensor]]:
        """[B, plane, H, W] -> the condition [B, C, h, w], and any skips for the decoder."""
        x, skips = planes[:, : self._planes], []
        for stage in self.trunk:
            x = stage(x)
            skips.append(x)
        return self.exit(x), skips[::-1] if self._feeds_decoder else []
