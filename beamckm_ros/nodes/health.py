"""Counting what a node does and drops, and publishing that on /diagnostics."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from beamckm_ros.errors import InputError
from beamckm_ros.nodes import convert
from beamckm_ros.nodes.parameters import now_s
from beamckm_ros.stations.driver import Refusal

PERIOD_S = 1.0
LOG_EVERY_S = 10.0  # for each kind of fault


class Health:
    """Safe to call from any thread. Names come from a fixed set, never from a message."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._recent_faults: set[str] = set()
        self._logged_s: dict[str, float] = {}
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        node.create_timer(PERIOD_S, self._publish)

    def count(self, name: str, news: str = "") -> None:
        with self._lock:
            self._counts[name] += 1
        if news:
            self._node.get_logger().info(news)

    def fault(self, name: str, detail: str) -> None:
        with self._lock:
            self._counts[name] += 1
            self._recent_faults.add(name)
            if time.monotonic() - self._logged_s.get(name, -LOG_EVERY_S) < LOG_EVERY_S:
                return
            self._logged_s[name] = time.monotonic()
        self._node.get_logger().warning(f"{name} ({self._counts[name]} so far): {detail}")

    def guard(self, topic: str, callback: Callable[[Any], None]) -> Callable[[Any], None]:
        """A callback that drops and counts a bad message instead of stopping the node."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except (InputError, Refusal) as error:
                self.fault(f"dropped: {error}", " ".join([topic, *getattr(error, "__notes__", ())]))

        return guarded

    def _publish(self) -> None:
        with self._lock:
            faults, self._recent_faults = sorted(self._recent_faults), set()
            values = [KeyValue(key=key, value=str(n)) for key, n in sorted(self._counts.items())]
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if faults else DiagnosticStatus.OK,
            name=self._node.get_name(),
            message="; ".join(faults) or "ok",
            values=values,
        )
        self._publisher.publish(
            DiagnosticArray(header=convert.header(now_s(self._node)), status=[status])
        )
