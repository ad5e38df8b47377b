"""Reading users' files within limits, and writing ours whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beamckm_ros.errors import InputError


def read_limited(path: Path, limit_mb: int) -> bytes:
    """The file's bytes, or an `InputError` if it is unreadable or too large."""
    try:
        if path.stat().st_size > limit_mb * 2**20:
            raise InputError(f"{path}: larger than the limit of {limit_mb} MB. Cut it to the site.")
        if not path.is_file():  # a pipe or a device could go on for ever
            raise InputError(f"{path}: not a regular file. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


def refuse_existing(*paths: Path) -> None:
    for path in filter(os.path.lexists, paths):
        raise InputError(f"{path} exists already. Move it, or choose another name.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path, with the same suffix, that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
