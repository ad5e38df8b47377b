"""Saving and loading a model, and choosing its device."""

import re
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from beamckm_ros.errors import InputError
from beamckm_ros.model.config import ModelConfig
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.tensorfile import read_tensors, write_tensors


def pick_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise InputError(f"there is no device {name!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device {name!r}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA "
            "devices. Use `auto` or `cpu`, or install a CUDA build of torch."
        )
    return device


def save_model(model: BeamCkmDiff, path: Path, recipe: dict[str, Any]) -> None:
    """`recipe` records how it was trained."""
    weights = {name: value.detach().cpu().numpy() for name, value in model.state_dict().items()}
    write_tensors(
        path, "checkpoint", weights, {"config": model.config.model_dump(), "recipe": recipe}
    )


def load_model(path: Path, device: str = "auto") -> BeamCkmDiff:
    """The model, ready for inference."""
    weights, facts = read_tensors(path, "checkpoint")
    try:
        # Version 1 had no aligner, and does not say so.
        model = BeamCkmDiff(ModelConfig.model_validate({"aligner": False} | facts["config"]))
        model.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    except (KeyError, TypeError, ValidationError, RuntimeError) as error:
        raise InputError(
            f"{path}: its weights do not fit its configuration. Train it again."
        ) from error
    if not all(value.isfinite().all() for value in model.parameters()):
        raise InputError(f"{path}: some weights are not finite. Train it again.")
    return model.to(pick_device(device)).eval().requires_grad_(False)
