"""The messages of a bag that matter here, still serialised."""

from collections.abc import Collection
from dataclasses import dataclass, field


@dataclass(eq=False)
class Topic:
    name: str
    type: str
    definition: str  # in .msg form; empty if the bag has none
    recorded_ns: list[int] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)


class Contents:
    """Keeps only topics of the wanted types, so that memory does not follow a bag's size."""

    def __init__(self, wanted_types: Collection[str]) -> None:
        self.topics: dict[tuple[str, str], Topic] = {}
        self.names: set[str] = set()  # of every topic, wanted or not
        self.notes: list[str] = []
        self._wanted_types = wanted_types

    def topic(self, name: str, type_name: str, definition: str) -> Topic | None:
        """Where a topic's messages go, in every file of the bag; None if they are not wanted."""
        self.names.add(name)
        if type_name not in self._wanted_types:
            return None
        return self.topics.setdefault((name, type_name), Topic(name, type_name, definition))
