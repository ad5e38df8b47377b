"""Fly a mission's quadrotors. usage: python3 pilot.py MISSION.json

This runs in Gazebo's own Python, so it imports nothing of ours. It prints the simulated time as
that passes, and takes off when a line comes on its input.
"""

import importlib
import json
import math
import pkgutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

MISSION_VERSION = 1
STEP_S = 0.1
LEAD_STEPS = 5  # the quadrotor's velocity lags its command by about this
POSITION_GAIN_HZ = 0.8
MAX_CORRECTION_MPS = 5.0
NO_BINDINGS = 2


def velocity_mps(
    track_m: Sequence[Any], flown_s: float, position_m: Sequence[float]
) -> list[float]:
    """The track's own velocity, and a pull towards where the quadrotor should be."""
    step, part = divmod(flown_s / STEP_S, 1)

    def at(ahead: int) -> list[float]:
        one, other = (track_m[min(int(step) + ahead + n, len(track_m) - 1)] for n in (0, 1))
        return [a + part * (b - a) for a, b in zip(one, other, strict=True)]

    off_m = max(math.dist(at(0), position_m), 1e-9)
    gain_hz = min(POSITION_GAIN_HZ, MAX_CORRECTION_MPS / off_m)
    return [
        (later - soon) / STEP_S + gain_hz * (wanted - actual)
        for later, soon, wanted, actual in zip(
            at(LEAD_STEPS + 1), at(LEAD_STEPS), at(0), position_m, strict=True
        )
    ]


def in_body(vector: Sequence[float], q: Any) -> list[float]:
    rows = (
        (0.5 - q.y**2 - q.z**2, q.x * q.y + q.w * q.z, q.x * q.z - q.w * q.y),
        (q.x * q.y - q.w * q.z, 0.5 - q.x**2 - q.z**2, q.y * q.z + q.w * q.x),
        (q.x * q.z + q.w * q.y, q.y * q.z - q.w * q.x, 0.5 - q.x**2 - q.y**2),
    )
    return [2 * sum(a * b for a, b in zip(row, vector, strict=True)) for row in rows]


class Pilot:
    def __init__(self, tracks_m: dict[str, Any]) -> None:
        odometry = _binding("msgs", ".odometry_pb2").Odometry
        self._twist, self._node = _binding("msgs", ".twist_pb2").Twist, _binding("transport").Node()
        self._tracks_m, self._time_s, self._take_off_s = tracks_m, 0.0, math.inf
        for uav in tracks_m:
            commands = self._node.advertise(f"/{uav}/velocity", self._twist)
            self._node.subscribe(odometry, self._topic(uav), partial(self._steer, uav, commands))

    def fly(self) -> None:
        """Until the input closes."""
        for _ in sys.stdin:
            self._take_off_s = self._time_s
        for uav in self._tracks_m:
            self._node.unsubscribe(self._topic(uav))

    def _topic(self, uav: str) -> str:
        return f"/model/{uav}/odometry"

    def _steer(self, uav: str, commands: Any, odometry: Any) -> None:
        time_s = odometry.header.stamp.sec + odometry.header.stamp.nsec * 1e-9
        if uav == next(iter(self._tracks_m)):
            self._time_s = time_s
            print(time_s, flush=True)
        if time_s >= self._take_off_s:
            at, command = odometry.pose.position, self._twist()
            wanted = velocity_mps(
                self._tracks_m[uav], time_s - self._take_off_s, (at.x, at.y, at.z)
            )
            linear = command.linear
            linear.x, linear.y, linear.z = in_body(wanted, odometry.pose.orientation)
            commands.publish(command)


def _binding(library: str, module: str = "") -> Any:
    """Before Gazebo Jetty, each library's name ends in its version."""
    names = (found.name for found in pkgutil.iter_modules(importlib.import_module("gz").__path__))
    name = max((name for name in names if name.rstrip("0123456789") == library), default=library)
    return importlib.import_module(f"gz.{name}{module}")


if __name__ == "__main__":
    try:
        pilot = Pilot(json.loads(Path(sys.argv[1]).read_text())["tracks_m"])
    except ImportError as error:
        print(f"{sys.executable}: {error}", file=sys.stderr)
        sys.exit(NO_BINDINGS)
    pilot.fly()
