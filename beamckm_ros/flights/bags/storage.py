"""Finding a bag's files, and reading whatever is whole in them."""

import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import zstandard

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.flights.bags.contents import Contents
from beamckm_ros.flights.bags.db3 import read_db3
from beamckm_ros.flights.bags.mcap_file import read_mcap

MAX_METADATA_MB = 64
MAX_MESSAGE_BYTES = 2**20  # of those that are wanted here

_READERS = {".db3": read_db3, ".mcap": read_mcap}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def read_bag(path: Path, wanted_types: Collection[str]) -> Contents:
    """`path` is a bag's folder or one of its files. The files say all that metadata.yaml does."""
    contents, files = Contents(wanted_types), _files(path)
    if path.is_dir():
        contents.notes += _missing(path, files)
    for file in files:
        if not _read_file(file, contents):
            contents.notes.append(f"{file.name} is cut off or damaged; what is whole was read.")
    for topic in contents.topics.values():
        if topic.payloads and topic.payloads[0].startswith(_ZSTD_MAGIC):
            topic.payloads = _inflated(topic.payloads)
    return contents


def _plain(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".zstd" else file


def _files(path: Path) -> list[Path]:
    """In the order of their numbers. Of a file that is there both ways, the uncompressed one."""
    listed = sorted(path.glob("[!.]*"), reverse=True) if path.is_dir() else [path]
    files = {_plain(f): f for f in listed if _plain(f).suffix.lower() in _READERS and f.is_file()}
    if not files:
        raise InputError("holds no .db3 or .mcap file. Give the folder of one ROS 2 bag.")

    def numbered(file: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)

    return sorted(files.values(), key=numbered)


def _missing(folder: Path, files: list[Path]) -> list[str]:
    if not (metadata := folder / "metadata.yaml").exists():
        return ["The bag has no metadata.yaml, so its recorder may have been killed."]
    text = read_limited(metadata, MAX_METADATA_MB).decode(errors="replace")
    listed = set(re.findall(r"(?<![\w.+-])[\w.+-]{1,255}\.(?:db3|mcap)\b", text))
    missing = sorted(n for n in listed if not any(_plain(f).name.endswith(n) for f in files))
    return [f"metadata.yaml lists {', '.join(missing[:10])}, not found."] if missing else []


def _read_file(file: Path, contents: Contents) -> bool:
    read = _READERS[_plain(file).suffix.lower()]
    if file == _plain(file):
        return read(file, contents)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, _plain(file).name)
        with file.open("rb") as packed, scratch.open("wb") as plain:
            try:
                with suppress(zstandard.ZstdError):  # the reader then finds it cut short
                    zstandard.ZstdDecompressor().copy_stream(packed, plain)
            except OSError as error:
                raise InputError(
                    f"cannot unpack {file.name} ({error.strerror}). Set TMPDIR to a larger disk."
                ) from error
        return read(scratch, contents)


def _inflated(payloads: list[bytes]) -> list[bytes]:
    """Messages that were compressed one by one. A damaged one comes out empty."""
    inflater, plain = zstandard.ZstdDecompressor(), [b""] * len(payloads)
    for number, payload in enumerate(payloads):
        with suppress(zstandard.ZstdError):
            if zstandard.frame_content_size(payload) <= MAX_MESSAGE_BYTES:
                plain[number] = inflater.decompress(payload, MAX_MESSAGE_BYTES)
    return plain
