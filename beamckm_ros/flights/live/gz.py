"""Running Gazebo's programs, which may be of another environment than this Python."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from beamckm_ros import children
from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.sockets import MOMENT_S, is_readable

GRACE_S = 10.0


def find_gz() -> Path:
    if not (found := shutil.which("gz")):
        raise InputError(
            "There is no `gz` command on the PATH. Install Gazebo, Harmonic or newer, or add its "
            "bin folder to the end of PATH."
        )
    return Path(found)


class GzProcess:
    def __init__(self, command: Sequence[str | Path], **pipes: Any) -> None:
        # The ROS wheels put this environment's libraries first, and Gazebo would load those.
        folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        others = [folder for folder in folders if not Path(folder).is_relative_to(sys.prefix)]
        env = os.environ | {
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, others)),
            "PATH": f"{find_gz().parent}{os.pathsep}{os.environ['PATH']}",  # for its own Ruby
        }
        self._child = children.start(command, env, **pipes)
        self._unfinished = b""

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def receive(self) -> list[bytes]:
        """The lines that it prints within a moment."""
        assert self._child.stdout
        if not is_readable(self._child.stdout):
            return []
        if not (data := os.read(self._child.stdout.fileno(), 2**20)):
            time.sleep(MOMENT_S)
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        return [line for line in lines if line]

    def send(self, line: bytes) -> None:
        assert self._child.stdin
        os.write(self._child.stdin.fileno(), line)

    def close(self) -> None:
        children.stop([self._child], GRACE_S)
