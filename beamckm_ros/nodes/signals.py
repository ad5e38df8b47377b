"""Ending a process on SIGINT or SIGTERM, with exit code 0."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def exit_at_once(first: Callable[[], object] = lambda: None) -> None:
    """For start-up and loading. A `KeyboardInterrupt` inside numba's compiler would crash it."""

    def leave(*_: object) -> None:
        first()
        os._exit(0)

    for number in SIGNALS:
        signal.signal(number, leave)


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


def ignore() -> None:
    """For the way out: `ros2 launch` repeats the terminal's SIGINT, and Python drops handlers."""
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
