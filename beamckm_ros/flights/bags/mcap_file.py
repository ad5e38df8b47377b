"""A bag's MCAP files."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from beamckm_ros.flights.bags.contents import Contents, Topic

MAX_RECORD_BYTES = 2**30
RECORD_PREFIX_BYTES = 9  # its opcode and its length

_DAMAGE = (
    McapError, ValueError, struct.error, zstandard.ZstdError, RuntimeError, OverflowError,
    MemoryError,
)  # fmt: skip


def read_mcap(path: Path, contents: Contents) -> bool:
    """Add what can be read, in the order that it was written. False if that was not all."""
    reader = _Reader(contents)
    with path.open("rb") as file:
        try:
            reader.take(reader.records(file))
        except _DAMAGE:
            return False
    return reader.whole


class _Reader:
    def __init__(self, contents: Contents) -> None:
        self.whole, self._contents = True, contents
        self._schemas: dict[int, Schema] = {}
        self._topics: dict[int, Topic | None] = {}

    def take(self, records: Iterable[Any]) -> None:
        for record in records:
            if isinstance(record, Message):
                if topic := self._topics.get(record.channel_id):
                    topic.recorded_ns.append(record.log_time)
                    topic.payloads.append(record.data)
            elif isinstance(record, Chunk):
                self.take(self._opened(record))
            elif isinstance(record, Schema):
                self._schemas[record.id] = record
            elif isinstance(record, Channel) and (schema := self._schemas.get(record.schema_id)):
                text = schema.data.decode(errors="replace") if schema.encoding == "ros2msg" else ""
                self._topics[record.id] = self._contents.topic(record.topic, schema.name, text)

    def records(self, file: IO[bytes]) -> Iterator[Any]:
        """With an index, only the chunks that hold a wanted topic."""
        summary = None
        with suppress(*_DAMAGE, OSError):
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if not (summary and summary.chunk_indexes and summary.channels and summary.schemas):
            yield from _without_index(file)
            return
        yield from (*summary.schemas.values(), *summary.channels.values())
        for index in sorted(summary.chunk_indexes, key=lambda index: index.chunk_start_offset):
            channels = index.message_index_offsets
            if not channels or any(map(self._topics.get, channels)):
                try:
                    file.seek(index.chunk_start_offset)
                    yield next(_stream(file))
                except (*_DAMAGE, OSError):
                    self.whole = False

    def _opened(self, chunk: Chunk) -> list[Any]:
        """Of a chunk that is cut short, the records before the cut; of a corrupt one, none."""
        if chunk.uncompressed_size <= MAX_RECORD_BYTES:
            with suppress(*_DAMAGE):
                return breakup_chunk(chunk, validate_crc=True)
        self.whole, records = False, []
        with suppress(*_DAMAGE):
            if len(start := _inflated(chunk)) < chunk.uncompressed_size:
                for record in _stream(io.BytesIO(start)):
                    records.append(record)
        return [record for record in records if not isinstance(record, Chunk)]


def _without_index(file: IO[bytes]) -> Iterator[Any]:
    """The library's reader would drop the whole of a last chunk that is cut short."""
    end = file.seek(0)
    try:
        for record in _stream(file, skip_magic=False):
            end = file.tell()
            yield record
    except EndOfFile:
        file.seek(end)
        if file.read(RECORD_PREFIX_BYTES).startswith(bytes([Opcode.CHUNK])):
            yield Chunk.read(ReadDataStream(file))
        raise


def _stream(file: IO[bytes], skip_magic: bool = True) -> Iterator[Any]:
    return StreamReader(file, skip_magic, True, record_size_limit=MAX_RECORD_BYTES).records


def _inflated(chunk: Chunk) -> bytes:
    most = min(chunk.uncompressed_size, MAX_RECORD_BYTES)
    if chunk.compression == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(chunk.data).read(most)
    if chunk.compression == "lz4":
        return lz4.frame.LZ4FrameDecompressor().decompress(chunk.data, most)
    return chunk.data
