"""The aligner: a denoiser of the buildings themselves.

Real buildings share walls, keep a street's line and often its height. A wrong map has lost that.
A small network says how firmly each pair of walls belongs together, and least squares moves the
buildings to suit. A few rounds of both end in a Gaussian over where the buildings truly stand.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu
from torch import Tensor, nn

from beamckm_ros.model.wall_pairs import MISFITS, PAIR_FEATURES, WallPairs

ROUNDS = 5
LEAST_LEARNT_ERROR = 0.15
WIDTH, POOLED = 32, 8
LOOSEST, FIRMEST = -12.0, 9.0  # natural logs of a misfit's weight

Floats = NDArray[np.float64]


class Posterior:
    """The Gaussian whose energy is |corrections|² + Σ weight·misfit², halved."""

    def __init__(self, pairs: WallPairs, weights: Floats) -> None:
        self._roots = np.sqrt(weights.ravel())
        self._slopes = pairs.slopes.multiply(self._roots[:, None]).tocsr()
        precision = self._slopes.T @ self._slopes + sparse.eye_array(self._slopes.shape[1])
        self.solve = splu(
            precision.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
        ).solve
        self.mean = -self.solve(self._slopes.T @ (self._roots * pairs.misfits.ravel()))
        self.misfits = pairs.misfits + (pairs.slopes @ self.mean).reshape(-1, MISFITS)

    def deviations(self, count: int, rng: np.random.Generator) -> Floats:
        """[building × 4, count]: draws from it, less its mean."""
        on_misfits, on_buildings = (rng.normal(size=(n, count)) for n in self._slopes.shape)
        return np.asarray(self.solve(self._slopes.T @ on_misfits + on_buildings))


def _shared(values: Tensor, groups: Tensor) -> Tensor:
    """[pair, C] and [side, pair] -> [pair, side × C]: sums over the pairs in each side's group."""
    sums = values.new_zeros(int(groups.max()) + 1 if len(values) else 0, values.shape[1])
    for side in groups:
        sums = sums.index_add(0, side, values)
    return torch.cat([sums.log1p().index_select(0, side) for side in groups], dim=1)


class _Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.listen = nn.Sequential(nn.Linear(WIDTH + 3 * MISFITS + 2, WIDTH), nn.SiLU())
        self.speak = nn.Linear(WIDTH, 3 * POOLED)
        self.think = nn.Sequential(
            nn.Linear(WIDTH + 5 * POOLED, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.weigh = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, MISFITS))

    def forward(self, state: Tensor, news: Tensor, groups: list[Tensor]) -> tuple[Tensor, Tensor]:
        heard = self.listen(torch.cat([state, news], dim=1))
        said = nn.functional.softplus(self.speak(heard) - 2).chunk(3, dim=1)
        state = state + self.think(torch.cat([heard, *map(_shared, said, groups)], dim=1))
        return state, LOOSEST + (FIRMEST - LOOSEST) * (self.weigh(state) / 2 - 0.5).sigmoid()


class Aligner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Sequential(
            nn.Linear(PAIR_FEATURES + 2 * MISFITS, 2 * WIDTH),
            nn.SiLU(),
            nn.Linear(2 * WIDTH, WIDTH),
        )
        self.rounds = nn.ModuleList(_Round() for _ in range(ROUNDS))

    def forward(self, pairs: WallPairs) -> Iterator[tuple[Tensor, Posterior]]:
        """After each round, the [pair, misfit] weights and what follows from them."""
        like = next(self.parameters())

        def tensor(*columns: NDArray[np.generic]) -> Tensor:
            return torch.from_numpy(np.column_stack(columns).astype(np.float32)).to(like)

        low, high = np.sort(pairs.buildings, axis=0)
        groups = [
            torch.from_numpy(np.unique(keys, return_inverse=True)[1]).to(like.device)
            for keys in (low[None] * pairs.slopes.shape[1] + high, pairs.walls, pairs.buildings)
        ]
        usable, misfits = tensor(pairs.usable), pairs.misfits
        sizes = np.log1p(misfits**2) + 3 * ~pairs.usable
        state = self.entry(tensor(pairs.features, misfits.clip(-8, 8) / 3, sizes))
        logs, moved = torch.full_like(usable, LOOSEST), np.zeros(pairs.buildings.shape)
        for one_round in self.rounds:
            news = tensor(np.arcsinh(misfits), np.log(misfits**2 + 1e-4) / 4, moved.T)
            state, logs = one_round(state, torch.cat([news, logs.detach() / 6], dim=1), groups)
            weights = logs.exp() * usable
            posterior = Posterior(pairs, weights.detach().cpu().double().numpy())
            yield weights, posterior
            misfits = posterior.misfits
            moved = np.log1p(np.square(posterior.mean.reshape(-1, 4)).sum(axis=1))[pairs.buildings]
