"""The noise schedule, its training target, and deterministic sampling (DDIM with η = 0)."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from beamckm_ros.model.config import ModelConfig

Denoiser = Callable[[Tensor, Tensor], Tensor]  # (noisy latent, time in (0, 1]) -> prediction


class Ddim(nn.Module):
    """z_t = √ᾱ_t·z₀ + √(1 − ᾱ_t)·ε, for t from 0 to T."""

    alpha_bar: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._velocity, self._last = config.predicts == "velocity", config.timesteps
        if config.schedule == "cosine":  # ends in pure noise, which is where sampling starts
            alpha_bar = torch.linspace(0, math.pi / 2, self._last + 1).cos() ** 2
        else:
            beta = torch.linspace(4e-5, 5e-3, self._last)
            alpha_bar = torch.cat([torch.ones(1), torch.cumprod(1 - beta, dim=0)])
        self.register_buffer("alpha_bar", alpha_bar, persistent=False)
        count = config.sampling_steps
        self._steps = [round(self._last * left / count) for left in range(count, -1, -1)]

    def _mix(self, step: Tensor | int) -> tuple[Tensor, Tensor]:
        alpha_bar = self.alpha_bar[step].reshape(-1, 1, 1, 1)
        return alpha_bar.sqrt(), (1 - alpha_bar).sqrt()

    def loss(self, denoise: Denoiser, clean: Tensor) -> Tensor:
        """The mean squared error of the prediction at random times."""
        step = torch.randint(1, self._last + 1, clean.shape[:1], device=clean.device)
        noise, (signal, sigma) = torch.randn_like(clean), self._mix(step)
        target = signal * noise - sigma * clean if self._velocity else noise
        return (denoise(signal * clean + sigma * noise, step / self._last) - target).square().mean()

    def sample(self, denoise: Denoiser, latent: Tensor) -> Tensor:
        """z_T -> z₀. Differentiable in whatever `denoise` depends on."""
        for step, earlier in pairwise(self._steps):
            signal, sigma = self._mix(step)
            predicted = denoise(latent, latent.new_full(latent.shape[:1], step / self._last))
            if self._velocity:
                clean = signal * latent - sigma * predicted
                noise = sigma * latent + signal * predicted
            else:
                clean, noise = (latent - sigma * predicted) / signal, predicted
            signal, sigma = self._mix(earlier)
            latent = signal * clean + sigma * noise
        return latent
