"""Our stored formats: safetensors files whose header names a kind and a version."""

import json
import zlib
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path

VERSIONS = {"checkpoint": 2, "geoid": 1, "map": 1, "sample": 1, "training state": 1, "scenes": 1}

Arrays = dict[str, NDArray[Any]]


def _checksum(arrays: Arrays, facts: dict[str, Any]) -> int:
    checksum = zlib.crc32(json.dumps(facts).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum


def write_tensors(path: Path, kind: str, arrays: Arrays, facts: dict[str, Any]) -> None:
    """Write arrays, with facts about them that JSON can hold."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"kind": kind, "version": VERSIONS[kind], "facts": facts}
    header["checksum"] = _checksum(arrays, facts)
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(arrays, {"beamckm_ros": json.dumps(header)}))


def read_tensors(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    """What `write_tensors` wrote."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["beamckm_ros"])
            if header["kind"] != kind:
                raise InputError(f"{path}: this is a {header['kind']!s:.70} file, not a {kind}.")
            if header["version"] > VERSIONS[kind]:
                raise InputError(f"{path}: made by a newer release. Upgrade beamckm_ros.")
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if header["checksum"] != _checksum(arrays, header["facts"]):
            raise SafetensorError("its checksum is wrong")
        return arrays, header["facts"]
    except (
        OSError,
        SafetensorError,
        KeyError,
        TypeError,
        JSONDecodeError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: not a whole {kind} file ({error}). Make it again.") from error
