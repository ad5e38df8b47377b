"""A training run's state on disk, without pickle."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from beamckm_ros.errors import InputError
from beamckm_ros.tensorfile import read_tensors, write_tensors


def save_state(
    path: Path,
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    recipe: dict[str, Any],
    step: int,
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in moments.items()}
    arrays = {name: value.detach().cpu().numpy() for name, value in tensors.items()}
    write_tensors(path, "training state", arrays, {"recipe": recipe, "step": step})


def restore_state(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, recipe: dict[str, Any]
) -> int:
    """The step to go on from: 0 if there is no state."""
    if not path.exists():
        return 0
    arrays, facts = read_tensors(path, "training state")
    earlier = {"aligner_steps": 0} | facts["recipe"]  # a state from before the aligner lacks it
    for key, value in recipe.items():
        if earlier.get(key) != value:
            raise InputError(
                f"{path}: that run had {key} = {earlier.get(key)}, not {value}. "
                "Repeat its settings to resume it, or choose another output."
            )
    groups: dict[str, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = torch.from_numpy(array)
    model.load_state_dict(model.state_dict() | groups.pop("model"))  # it may have no aligner
    moments = {int(index): values for index, values in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return int(facts["step"])
