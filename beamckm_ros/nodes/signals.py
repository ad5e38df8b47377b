"""Ending a node's process on SIGINT or SIGTERM, with exit code 0."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def exit_at_once() -> None:
    """For start-up and loading, which are slow and leave nothing to tidy."""
    for number in SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))


@contextmanager
def exiting_at_once() -> Iterator[None]:
    before = [signal.getsignal(number) for number in SIGNALS]
    exit_at_once()
    try:
        yield
    finally:
        for number, handler in zip(SIGNALS, before, strict=True):
            signal.signal(number, handler)


def note_signals(*more: signal.Signals) -> list[int]:
    """A list that fills as signals arrive, so that no work is cut off half way."""
    received: list[int] = []
    for number in (*SIGNALS, *more):
        signal.signal(number, lambda number, _: received.append(number))
    return received
