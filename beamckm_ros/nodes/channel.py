"""The channel simulator's node, for vehicles that something else flies."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node

from beamckm_ros.control.protocol.messages import Measurement
from beamckm_ros.flights.live.local import controller_inputs
from beamckm_ros.flights.live.source import Fix
from beamckm_ros.maps.build import build_map
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.nodes import convert, signals, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.parameters import now_s, parameter
from beamckm_ros.nodes.plan import load_site_with
from beamckm_ros.sim.air import Air
from beamckm_ros.sim.scenario import RSS_SIGMA_DB
from beamckm_ros.sim.world import SLOT_S
from beamckm_ros.site import Site


class AirTopics:
    """Puts the drivers' beams on the air, and publishes what is measured there."""

    def __init__(self, node: Node, health: Health, site: Site, air: Air, uavs: list[str]) -> None:
        self._true_poses, self._receivers = (
            {uav: topic.publisher(node, uav) for uav in uavs}
            for topic in (topics.TRUE_POSE, topics.RECEIVER)
        )
        for station in site.stations:
            guarded = health.guard(
                topics.APPLIED.name(station.id), lambda m: air.radiate(convert.beam_from_ros(m))
            )
            topics.APPLIED.subscribe(node, station.id, guarded)

    def report(self, measurements: Iterable[Measurement]) -> None:
        for measurement in measurements:
            self._receivers[measurement.uav].publish(convert.measurement_to_ros(measurement))

    def reveal(self, uav: str, position_m: NDArray[np.float64], time_s: float) -> None:
        self._true_poses[uav].publish(convert.pose_to_ros(position_m.tolist(), time_s))


class ChannelNode(Node):
    """Takes each UAV's poses for the truth. Outside the mapped volume it measures nothing."""

    def __init__(self) -> None:
        super().__init__("channel")
        self._site = site = load_site_with(parameter(self, "site"), parameter(self, "poses", ""))
        file, source = parameter(self, "truth", ""), parameter(self, "source", "prior")
        with signals.exiting_at_once():
            self._truth = ChannelMap.load(file, site) if file else build_map(site, source)
        uavs, health = [uav.id for uav in site.uavs], Health(self)
        self._air = Air(self._truth, uavs, RSS_SIGMA_DB, np.random.default_rng(0))
        self._topics = AirTopics(self, health, site, self._air, uavs)
        self._fixes: dict[str, tuple[Fix, float]] = {}  # and when each came
        for uav in site.uavs:
            Listener(
                self, controller_inputs(site, uav), health.guard, partial(self._on_fix, uav.id)
            )
        self.create_timer(SLOT_S, self._measure)

    def _on_fix(self, uav: str, fix: Fix, _topic: str) -> None:
        self._fixes[uav] = (fix, now_s(self))

    def _measure(self) -> None:
        time_s = now_s(self)
        for uav, (fix, came_s) in self._fixes.items():
            age_s = time_s - came_s
            position_m = fix.position_m + age_s * np.array(fix.velocity_mps or (0, 0, 0))
            if 0 <= age_s <= self._site.nodes.stale_after_s and self._truth.covers(position_m):
                self._topics.report(self._air.measure_at(uav, position_m, time_s))
                self._topics.reveal(uav, position_m, time_s)
