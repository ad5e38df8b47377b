"""The `beamckm` command. Commands import what they need when they run, so that it starts fast."""

import sys

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.install import explain_missing


def main() -> None:
    try:
        from beamckm_ros.cli.app import app

        app()
    except InputError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        _fail(explain_missing(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
