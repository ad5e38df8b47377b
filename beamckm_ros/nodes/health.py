"""Counting what a node does and drops, and publishing that on /diagnostics."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock
from rclpy.node import Node

from beamckm_ros.errors import InputError
from beamckm_ros.nodes import convert
from beamckm_ros.nodes.parameters import now_s
from beamckm_ros.stations.driver import Refusal

PERIOD_S = 1.0
LOG_EVERY_S = 10.0  # for each kind of fault
SILENT_AFTER_S = 10.0
MAX_DETAIL = 400  # characters, on /diagnostics
MAX_SHOWN = 20  # problems


class Watched(Protocol):
    @property
    def heard_s(self) -> float:
        """On the monotonic clock."""

    def silence(self) -> str: ...


def guard(
    fault: Callable[[str, str], None], topic: str, callback: Callable[[Any], None]
) -> Callable[[Any], None]:
    """A callback that drops a bad message, and tells `fault`, instead of stopping the node."""

    def guarded(message: Any) -> None:
        try:
            callback(message)
        except (InputError, Refusal) as error:
            fault(f"dropped: {error}", " ".join([topic, *getattr(error, "__notes__", ())]))

    return guarded


class Health:
    """`count` and `fault` are safe on any thread. Names come from a fixed set, never a message."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._recent_faults: dict[str, str] = {}
        self._logged_s: dict[str, float] = {}
        self._watched: dict[str, Watched] = {}
        self._silences: dict[str, tuple[float, str]] = {}  # when each was explained, and how
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # On the wall clock, so that a simulated one that stands still can be reported.
        node.create_timer(PERIOD_S, self._publish, clock=Clock())
        if node.get_parameter("use_sim_time").value:
            self.watch("no clock", _SimulatedClock(node))

    def count(self, name: str, news: str = "") -> None:
        with self._lock:
            self._counts[name] += 1
        if news:
            self._node.get_logger().info(news)

    def fault(self, name: str, detail: str) -> None:
        with self._lock:
            self._counts[name] += 1
            self._recent_faults[name] = detail
            if time.monotonic() - self._logged_s.get(name, -LOG_EVERY_S) < LOG_EVERY_S:
                return
            self._logged_s[name] = time.monotonic()
        self._node.get_logger().warning(f"{name} ({self._counts[name]} so far): {detail}")

    def guard(self, topic: str, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        return guard(self.fault, topic, callback)

    def watch(self, name: str, watched: Watched) -> None:
        """Warn for as long as it is silent, and log that once."""
        self._watched[name] = watched

    def unwatch(self, name: str) -> None:
        del self._watched[name]
        self._silences.pop(name, None)

    def _check_silences(self) -> None:
        time_s = time.monotonic()
        for name, watched in self._watched.items():
            if time_s - watched.heard_s < SILENT_AFTER_S:
                self._silences.pop(name, None)
            elif name not in self._silences:
                self._silences[name] = (time_s, watched.silence())
                self._node.get_logger().warning(self._silences[name][1])
            elif time_s - self._silences[name][0] > SILENT_AFTER_S:
                self._silences[name] = (time_s, watched.silence())

    def _publish(self) -> None:
        self._check_silences()
        with self._lock:
            problems, self._recent_faults = self._recent_faults, {}
            values = [KeyValue(key=key, value=str(n)) for key, n in sorted(self._counts.items())]
        problems |= {name: cause for name, (_, cause) in self._silences.items()}
        lines = [f"{name}: {detail[-MAX_DETAIL:]}" for name, detail in sorted(problems.items())]
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self._node.get_name(),
            hardware_id="beamckm",
            message="\n".join(lines[:MAX_SHOWN]) or "ok",
            values=values,
        )
        self._publisher.publish(
            DiagnosticArray(header=convert.header(now_s(self._node)), status=[status])
        )


class _SimulatedClock:
    def __init__(self, node: Node) -> None:
        self._node, self._read_s, self._moved_s = node, 0.0, time.monotonic()

    @property
    def heard_s(self) -> float:
        if (time_s := now_s(self._node)) != self._read_s:
            self._read_s, self._moved_s = time_s, time.monotonic()
        return self._moved_s

    def silence(self) -> str:
        return "use_sim_time is set and /clock stands still; is the simulator running?"
