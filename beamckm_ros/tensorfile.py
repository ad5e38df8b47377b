"""Our stored formats: safetensors files whose header names a kind and a version."""

import json
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path

VERSIONS = {"checkpoint": 1, "map": 1, "sample": 1, "training state": 1, "scenes": 1}

Arrays = dict[str, NDArray[Any]]


def write_tensors(path: Path, kind: str, arrays: Arrays, facts: dict[str, Any]) -> None:
    """Write arrays, with facts about them that JSON can hold."""
    header = json.dumps({"kind": kind, "version": VERSIONS[kind], "facts": facts})
    with atomic_path(path) as scratch:
        contiguous = {name: array.copy(order="C") for name, array in arrays.items()}
        scratch.write_bytes(save(contiguous, {"beamckm_ros": header}))


def read_tensors(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    """What `write_tensors` wrote."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["beamckm_ros"])
            if header["kind"] != kind:
                raise InputError(f"{path}: this is a {header['kind']} file, not a {kind}.")
            if header["version"] > VERSIONS[kind]:
                raise InputError(f"{path}: made by a newer release. Upgrade beamckm_ros.")
            return {name: file.get_tensor(name) for name in file.offset_keys()}, header["facts"]
    except (OSError, SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a whole {kind} file ({error}). Make it again.") from error
