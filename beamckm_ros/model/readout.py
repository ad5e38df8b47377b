"""From the decoder's features to the gain of beams, in chosen cells."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from beamckm_ros.model.beam_inputs import BeamInputs, to_power
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.model.scene import path_features


class Readout:
    """What does not depend on the beam is computed once."""

    def __init__(self, inputs: BeamInputs, north: NDArray[np.intp], east: NDArray[np.intp]) -> None:
        paths = inputs.scene.paths[north, east]
        self._map_error = inputs.scene.map_error
        self._features = inputs.tensor(path_features(paths))
        self._lags = inputs.lags(paths[:, :, None])  # [cell, candidate, 2·lag]
        self._where = tuple(torch.from_numpy(at).to(self._lags.device) for at in (north, east))

    def gains(self, model: BeamCkmDiff, cells: Tensor, correlation: Tensor) -> Tensor:
        """[north, east, C] and [2·lag, beam] -> [cell, beam] powers, relative to the gain at 1 m.

        The first beam is the one that `cells` were made for. A model whose output is the map
        itself knows about no other, and gives one column.
        """
        chosen = cells[self._where]
        if model.config.output == "map":
            return to_power(model.head(chosen))[:, None]
        scales = model.path_gains(chosen, self._features, self._map_error).exp()
        return (scales[..., None] * (self._lags @ correlation)).sum(dim=1)
