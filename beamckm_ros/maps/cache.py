"""Fields on disk, named by a digest of everything that made them."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path
from beamckm_ros.maps.field import Packed

LIMIT_GB = 20  # past this, the fields that have gone unused longest are deleted
ABANDONED_AFTER_S = 3600

_OPENING = threading.Lock()


def cache_dir() -> Path:
    root = os.environ.get("BEAMCKM_CACHE_DIR") or platformdirs.user_cache_path("beamckm_ros")
    return Path(root) / "fields"


@cache
def _code_digest() -> bytes:
    """Of the code that makes fields, so that no upgrade is served an old one."""
    package = Path(__file__).parents[1]
    parts = ("site", "radio", "model", "maps")
    files = [file for part in parts for file in sorted(package.glob(f"{part}/*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def cached_field(recipe: dict[str, object], make: Callable[[], Packed]) -> Packed:
    """The field for this recipe, mapped into memory; made first if it is missing or damaged."""
    digest = hashlib.sha256(_code_digest() + json.dumps(recipe, sort_keys=True).encode())
    path = cache_dir() / f"{digest.hexdigest()[:32]}.npy"
    try:
        packed = _open(path)
    except (OSError, ValueError, EOFError):
        made = make()
        try:
            with atomic_path(path) as scratch:
                np.save(scratch, made)
        except OSError as error:
            raise InputError(
                f"{path.parent}: {error.strerror or error}. Make room for the map there, "
                "or set BEAMCKM_CACHE_DIR to another folder."
            ) from error
        packed = _open(path)
        _evict()
    return packed


def _open(path: Path) -> Packed:
    # Numpy parses the header with `ast`, which in Python 3.11 can fail in two threads at once.
    with _OPENING:
        return np.asarray(np.load(path, mmap_mode="r"))


def _evict() -> None:
    # A process that has a deleted field mapped keeps reading it.
    fields = []
    for path in cache_dir().glob("*.npy"):
        with suppress(FileNotFoundError):  # another process was quicker
            fields.append((path.stat(), path))
    size = 0
    for stat, path in sorted(fields, key=lambda field: -field[0].st_atime):
        size += stat.st_size
        if path.name.startswith("."):  # being written, or left by a process that was killed
            unwanted = time.time() - stat.st_mtime > ABANDONED_AFTER_S
        else:
            unwanted = size > LIMIT_GB * 2**30
        if unwanted:
            path.unlink(missing_ok=True)
