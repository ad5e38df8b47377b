"""Convolutional parts that the VAE and the condition encoder share."""

from itertools import pairwise

from torch import Tensor, nn


def zeroed(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    """The layer, set to add nothing until it has learnt to."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Residual(nn.Module):
    """x + twice (GroupNorm, SiLU, convolution)."""

    def __init__(self, width: int, groups: int, kernel: int = 3) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(
                layer
                for _ in range(2)
                for layer in (
                    nn.GroupNorm(groups, width) if groups else nn.Identity(),
                    nn.SiLU(),
                    nn.Conv2d(width, width, kernel, padding=kernel // 2),
                )
            )
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def halving_stages(widths: tuple[int, ...], groups: int) -> list[nn.Module]:
    """From `widths[0]` channels, one stage at half the resolution for each further width."""
    return [
        nn.Sequential(nn.Conv2d(wide, wider, 2, stride=2), Residual(wider, groups))
        for wide, wider in pairwise(widths)
    ]
