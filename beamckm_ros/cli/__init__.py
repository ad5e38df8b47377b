"""The `beamckm` command. Commands import what they need when they run, so that it starts fast."""

import os
import signal
import sys
import traceback
from types import FrameType

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.install import explain_missing

INTERRUPTED = 130


def main() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        from beamckm_ros.cli.app import app

        app()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except MemoryError:
        _fail("out of memory. Free some, or use a smaller area, larger cells or a shorter file.")
    except InputError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        _fail(explain_missing(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _interrupt(_number: int, frame: FrameType | None) -> None:
    """An exception inside numba's compiler would be swallowed, or crash it."""
    if any(
        f.f_globals.get("__name__", "").startswith("numba") for f, _ in traceback.walk_stack(frame)
    ):
        from rich.console import Console

        Console(stderr=True).show_cursor()  # a progress bar may have hidden it
        os._exit(INTERRUPTED)
    raise KeyboardInterrupt


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
