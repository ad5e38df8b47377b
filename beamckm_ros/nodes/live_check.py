"""What `beamckm doctor` hears of a site's vehicles and nodes."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from beamckm_ros.flights.live.doubts import misplacement
from beamckm_ros.flights.live.local import controller_inputs
from beamckm_ros.flights.live.source import Fix, Inputs, Stream
from beamckm_ros.flights.live.sources import inputs_of
from beamckm_ros.nodes.findings import Finding
from beamckm_ros.nodes.health import guard
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.plan import Plan
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

DISCOVERY_S = 2.0


def live_findings(plan: Plan, listen_s: float) -> list[Finding]:
    """It publishes nothing, so it is safe beside a flight."""
    with ExitStack() as stack:
        context = rclpy.Context()
        context.init(args=[])
        stack.callback(context.shutdown)
        node = rclpy.create_node("doctor", context=context, enable_rosout=False)
        executor, statuses = SingleThreadedExecutor(context=context), dict[str, Any]()
        executor.add_node(node)

        def on_diagnostics(message: DiagnosticArray) -> None:
            statuses.update({status.name: status for status in message.status})

        node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 100)
        _spin(executor, DISCOVERY_S)
        running, ears = {*node.get_node_names(), *statuses}, []
        for uav in plan.site.uavs:
            inputs = inputs_of(plan.site, uav)
            if isinstance(inputs[0], Stream) and f"{uav.id}_bridge" in running:
                inputs = controller_inputs(plan.site, uav)  # a port or a cable has only one reader
            ears.append(stack.enter_context(_Ear(node, plan.site, uav, inputs)))
        _spin(executor, listen_s)
        findings = [finding for ear in ears for finding in ear.findings(listen_s)]
        return findings + list(_node_findings(plan, {*node.get_node_names(), *statuses}, statuses))


def _spin(executor: SingleThreadedExecutor, duration_s: float) -> None:
    until_s = time.monotonic() + duration_s
    while (left_s := until_s - time.monotonic()) > 0:
        executor.spin_once(min(left_s, 0.2))


class _Ear:
    """Listens to one UAV as its bridge would."""

    def __init__(self, node: Node, site: Site, uav: Uav, inputs: Inputs) -> None:
        self._site, self._uav = site, uav
        self._fix: Fix | None = None
        self._topic, self._fixes = "", 0
        self._faults, self._details = Counter[str](), dict[str, str]()
        self._listener = Listener(node, inputs, partial(guard, self._note), self._on_fix)

    def __enter__(self) -> "_Ear":
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    def findings(self, listened_s: float) -> Iterator[Finding]:
        name, area = self._uav.id, self._site.area
        for fault, count in self._faults.copy().items():
            yield Finding("problem", f"{name}: {fault} ({count} times). {self._details[fault]}")
        if not self._fix:
            if not self._faults:
                yield Finding("problem", f"{name}: {self._listener.silence()}")
            return
        east_m, north_m, up_m = self._fix.position_m
        yield Finding(
            "ok",
            f"{name}: {self._fixes / listened_s:.0f} poses a second from {self._topic}; it is at "
            f"east {east_m:.1f}, north {north_m:.1f} and up {up_m:.1f} m.",
        )
        if (beyond_m := max(abs(east_m), abs(north_m)) - area.size_m / 2) > area.cell_m:
            yield Finding(
                "problem",
                f"{name} is {beyond_m:.0f} m outside the area, where beams only point at it. "
                "Check `origin`, or raise `area.size_m`.",
            )
        elif not area.min_up_m - area.cell_m <= up_m <= area.max_up_m + area.cell_m:
            heights = f"{area.min_up_m:g} to {area.max_up_m:g} m"
            yield Finding(
                "note", f"{name} is not at the map's {heights}, so beams only point at it."
            )

    def _on_fix(self, fix: Fix, topic: str) -> None:
        self._fix, self._topic, self._fixes = fix, topic, self._fixes + 1
        for remark in (fix.remark, misplacement(self._site, self._uav, fix.position_m)):
            if remark:
                self._note(remark.name, f"It {remark.detail}")

    def _note(self, fault: str, detail: str) -> None:
        self._details[fault] = detail
        self._faults[fault] += 1


def _node_findings(plan: Plan, running: set[str], statuses: dict[str, Any]) -> Iterator[Finding]:
    needed = [process.name for process in plan.processes if process.role != "viewer"]
    missing = [name for name in needed if name not in running]
    if missing == needed:
        yield Finding("note", "None of the site's nodes is running. `beamckm run` starts them.")
    elif missing:
        yield Finding("problem", f"These nodes are not running: {', '.join(missing)}.")
    else:
        yield Finding("ok", f"All {len(needed)} nodes are running.")
    for name in needed:
        if name in statuses and statuses[name].level != DiagnosticStatus.OK:
            yield Finding("problem", f"{name} says: {statuses[name].message}")
