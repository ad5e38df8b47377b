"""The diffusion transformer. Time and the beam enter through adaptive layer norm (adaLN)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from beamckm_ros.model.blocks import zeroed
from beamckm_ros.model.config import ModelConfig

PATTERN_POINTS = 64  # a beam is described by its gain in this many directions
TIME_WAVES = 32


def _embedder(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))


def _adaln(tokens: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:]) * (1 + scale) + shift


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.to_qkv, self.from_heads = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.controls = zeroed(nn.Linear(width, 6 * width))

    def forward(self, tokens: Tensor, context: Tensor) -> Tensor:
        """[B, T, D] and [B, 1, D] -> [B, T, D]."""
        attend, digest = (part.chunk(3, dim=-1) for part in self.controls(context).chunk(2, dim=-1))
        qkv = self.to_qkv(_adaln(tokens, *attend[:2])).unflatten(-1, (3, self.heads, -1))
        heard = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4))  # [B, H, T, d]
        tokens = tokens + attend[2] * self.from_heads(heard.transpose(1, 2).flatten(2))
        return tokens + digest[2] * self.mlp(_adaln(tokens, *digest[:2]))


class DiT(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.patch = config.width, config.patch
        self.side = config.tile_cells // 2 ** len(config.vae_widths) // config.patch  # tokens
        channels = config.latent_channels + config.condition_channels
        self.patches = nn.Conv2d(channels, width, config.patch, stride=config.patch)
        self.positions = nn.Parameter(0.02 * torch.randn(self.side**2, width))
        self.of_time = _embedder(2 * TIME_WAVES, width)
        self.of_beam = _embedder(PATTERN_POINTS, width) if config.beam_adaln else None
        self.blocks = nn.ModuleList(Block(width, config.heads) for _ in range(config.depth))
        self.exit_controls = zeroed(nn.Linear(width, 2 * width))
        self.exit = zeroed(nn.Linear(width, config.patch**2 * config.latent_channels))

    def forward(self, latent: Tensor, condition: Tensor, time: Tensor, pattern: Tensor) -> Tensor:
        """[B, Z, h, w], [B, C, h, w], [B] in (0, 1] and [B, point] -> [B, Z, h, w].

        A map of several tiles is split, and each tile attends only within itself.
        """
        rates = torch.logspace(0, math.log10(500), TIME_WAVES, device=time.device, dtype=time.dtype)
        context = self.of_time(
            torch.cat([(time[:, None] * rates).sin(), (time[:, None] * rates).cos()], 1)
        )
        if self.of_beam is not None:
            context = context + self.of_beam(pattern)

        grid = self.patches(torch.cat([latent, condition], dim=1))
        (batch, width), side = grid.shape[:2], self.side
        down, across = grid.shape[2] // side, grid.shape[3] // side
        tiles = grid.reshape(batch, width, down, side, across, side).permute(0, 2, 4, 3, 5, 1)
        tokens = tiles.reshape(-1, side * side, width) + self.positions  # [B·tiles, T, D]
        context = functional.silu(context).repeat_interleave(down * across, dim=0)[:, None]
        for block in self.blocks:
            tokens = block(tokens, context)
        tokens = self.exit(_adaln(tokens, *self.exit_controls(context).chunk(2, dim=-1)))
        grid = tokens.reshape(batch, down, across, side, side, -1).permute(0, 5, 1, 3, 2, 4)
        return functional.pixel_shuffle(
            grid.reshape(batch, -1, down * side, across * side), self.patch
        )
