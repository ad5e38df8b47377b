"""A bag's SQLite files."""

import sqlite3
from contextlib import closing
from pathlib import Path

from beamckm_ros.flights.bags.contents import Contents


def read_db3(path: Path, contents: Contents) -> bool:
    """Add what can be read, in the order that it was written. False if that was not all."""
    # A recorder that was killed may have left its last messages in a write-ahead log.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # or a file cut short is refused whole
            _read(database, contents)
    except (sqlite3.Error, UnicodeDecodeError, MemoryError):  # SQLite's word for a wild length
        return False
    return True


def _read(database: sqlite3.Connection, contents: Contents) -> None:
    definitions = {}
    if database.execute("PRAGMA table_info(message_definitions)").fetchall():
        definitions = dict(
            database.execute(
                "SELECT topic_type, encoded_message_definition FROM message_definitions "
                "WHERE encoding = 'ros2msg'"
            )
        )
    topics = {
        number: topic
        for number, name, kind in database.execute("SELECT rowid, name, type FROM topics")
        if (topic := contents.topic(str(name), kind, str(definitions.get(kind) or "")))
    }
    for number, recorded_ns, payload in database.execute(
        "SELECT topic_id, timestamp, data FROM messages NOT INDEXED "
        f"WHERE topic_id IN ({', '.join(map(str, topics))})"
    ):
        if isinstance(recorded_ns, int) and isinstance(payload, bytes) and number in topics:
            topics[number].recorded_ns.append(recorded_ns)
            topics[number].payloads.append(payload)
