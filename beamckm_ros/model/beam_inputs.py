"""The dual path: a beam reaches the network as its prior map, and as its pattern for adaLN.

Both are linear in the beam's autocorrelation, so both are differentiable in w. Neither depends on
the number of elements, so one network serves every array.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from beamckm_ros.model.dit import PATTERN_POINTS
from beamckm_ros.model.scene import FAINTEST, LEVEL_CENTRE_DB, LEVEL_UNIT_DB, NEAR, PRIOR, Scene
from beamckm_ros.radio.covariance import lags_of, pair_sums
from beamckm_ros.radio.paths import Paths
from beamckm_ros.site import Array


def to_level(power: Tensor) -> Tensor:
    """`scene.level`, for tensors."""
    return (10 * torch.log10(power.clamp(min=0) + FAINTEST) - LEVEL_CENTRE_DB) / LEVEL_UNIT_DB


def to_power(level: Tensor) -> Tensor:
    return 10 ** ((level * LEVEL_UNIT_DB + LEVEL_CENTRE_DB) / 10)


@cache
def _pattern_paths(array: Array) -> Paths:
    """[point, 1, 4]: lobes of unit power that tile the directions that the array tells apart."""
    down = 8 if array.rows > 1 else 1
    column, row = np.divmod(np.arange(PATTERN_POINTS), down)
    pitch = array.columns * down / PATTERN_POINTS
    paths = np.broadcast_arrays(1.0, column * pitch, row * array.rows / down, pitch / 2)
    return np.array(paths, np.float32).T[:, None]


class BeamInputs:
    """One scene on a device, ready for any beams."""

    def __init__(self, scene: Scene, like: Tensor) -> None:
        self.scene, self._like = scene, like
        self._planes = self.tensor(scene.planes())
        self._pair_sums = self.tensor(pair_sums(scene.array))
        self._prior_lags = self.lags(scene.paths[..., PRIOR, :])
        self._near_lags = self.lags(scene.paths[..., NEAR, :])
        self._pattern_lags = self.lags(_pattern_paths(scene.array))

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._like)

    def lags(self, paths: Paths) -> Tensor:
        """[..., path, 4] -> [..., 2·lag]. Times a `correlation`, it is the gain."""
        return self.tensor(lags_of(paths, self.scene.array).view(float))

    def correlation(self, beams: Tensor) -> Tensor:
        """[beam, element] complex -> [2·lag, beam]."""
        pairs = torch.view_as_real(beams[:, :, None] * beams[:, None, :].conj()).to(self._like)
        return torch.einsum("bpc,pl->lcb", pairs.flatten(1, 2), self._pair_sums).flatten(0, 1)

    def for_beams(self, correlation: Tensor) -> tuple[Tensor, Tensor]:
        """Planes [beam, plane, north, east], the prior's map first, and patterns [beam, point]."""
        prior, near = (
            to_level(lags @ correlation).permute(2, 0, 1)[:, None]
            for lags in (self._prior_lags, self._near_lags)
        )
        planes = torch.cat([prior, self._planes.expand(len(prior), -1, -1, -1), near], dim=1)
        return planes, torch.log10((self._pattern_lags @ correlation).T.clamp(min=0) + 0.01)
