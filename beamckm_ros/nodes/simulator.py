"""The channel simulator's node."""

from itertools import cycle
from pathlib import Path

from rclpy.node import Node

from beamckm_ros.msg import Rss
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.channel import AirTopics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.parameters import now_s, parameter
from beamckm_ros.nodes.readiness import missing_nodes
from beamckm_ros.sim.scenario import load_scenario
from beamckm_ros.sim.world import SLOT_S, World
from beamckm_ros.site import load_site

SETTLE_S = 1.0  # for discovery before the flight, and for the last messages after it
PROGRESS_EVERY_S = 10.0


class SimulatorNode(Node):
    """Flies the scenario's UAVs, and measures the beams that the drivers have on the air.

    The UAVs hover until every node is there. Each slot starts with a noisy pose; half way through
    it comes a measurement, and the true pose at which it was made. After the flight the node exits.
    """

    def __init__(self) -> None:
        super().__init__("simulator")
        self._site = load_site(parameter(self, "site"))
        scenario = load_scenario(Path(parameter(self, "scenario")), self._site)
        self._duration_s = parameter(self, "duration_s", 60.0)
        self._world = World(self._site, scenario)
        self._uavs = [route.uav for route in scenario.routes]
        self._poses = {uav: topics.POSE.publisher(self, uav) for uav in self._uavs}
        self._air = AirTopics(self, Health(self), self._site, self._world, self._uavs)
        for uav in self._uavs:
            topics.RSS.subscribe(self, uav, self._on_report)
        self._reports: dict[str, Rss] = {}
        self._take_off_s: float | None = None
        halves = cycle((self._send_poses, self._measure))
        self.create_timer(SLOT_S / 2, lambda: next(halves)(now_s(self)))
        self._progress = self.create_timer(PROGRESS_EVERY_S, self._log_progress)

    def _on_report(self, message: Rss) -> None:
        self._reports[message.uav] = message
        if self._take_off_s is None and not self._missing():
            self._take_off_s = now_s(self) + SETTLE_S
            self._progress.reset()
            self.get_logger().info(f"taking off for {self._duration_s:g} s")

    def _missing(self) -> list[str]:
        return missing_nodes(self, self._site, self._uavs, self._reports)

    def _flown_s(self, time_s: float) -> float:
        return 0.0 if self._take_off_s is None else max(time_s - self._take_off_s, 0.0)

    def _send_poses(self, time_s: float) -> None:
        flown_s = self._flown_s(time_s)
        if flown_s > self._duration_s + SETTLE_S:
            raise SystemExit(0)
        for uav, publisher in self._poses.items():
            publisher.publish(convert.pose_to_ros(self._world.fix_m(uav, flown_s).tolist(), time_s))

    def _measure(self, time_s: float) -> None:
        flown_s = self._flown_s(time_s)
        for uav in self._uavs:
            self._air.report(self._world.measure(uav, flown_s, time_s))
            if 0 < flown_s <= self._duration_s:
                self._air.reveal(uav, self._world.position_m(uav, flown_s), time_s)

    def _log_progress(self) -> None:
        if self._take_off_s is None:
            self.get_logger().info(f"waiting for {', '.join(self._missing())}")
            return
        flown_s = min(now_s(self) - self._take_off_s + SETTLE_S, self._duration_s)
        links = ", ".join(
            f"{m.uav} hears {m.station} at {m.rss_dbm:.0f} dBm" for m in self._reports.values()
        )
        self.get_logger().info(f"{flown_s:.0f} of {self._duration_s:g} s: {links}")
