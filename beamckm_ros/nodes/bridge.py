"""The node that turns one UAV's own poses into the site's frame."""

import math
from dataclasses import replace

from rclpy.node import Node

from beamckm_ros.flights.live.source import Fix
from beamckm_ros.flights.live.sources import inputs_of
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.parameters import now_s, own_uav, settings
from beamckm_ros.nodes.pose_clock import PoseClock

NOT_ITS_OWN = ("id", "source", "controller", "sigma_m", "receiver", "modem")


class BridgeNode(Node):
    """Publishes `fix` for the controller, and `pose` for everyone else."""

    def __init__(self) -> None:
        super().__init__("bridge")
        site, uav = own_uav(self)
        self._uav = settings(self, "uav", uav, but=NOT_ITS_OWN)
        self._health, self._pose_clock = Health(self), PoseClock()
        self._fixes, self._poses = (t.publisher(self, uav.id) for t in (topics.FIX, topics.POSE))
        self._sent_s = -math.inf
        self._listener = Listener(
            self, inputs_of(site, self._uav), self._health.guard, self._on_fix
        )
        self._health.watch("no poses", self._listener)

    def destroy_node(self) -> None:
        self._listener.close()
        super().destroy_node()

    def _on_fix(self, fix: Fix, source: str) -> None:
        arrived_s = now_s(self)
        if fix.remark:
            self._health.fault(fix.remark.name, f"{source} {fix.remark.detail}")
        fix = replace(fix, stamp_s=self._pose_clock.time_s(fix.stamp_s, arrived_s))
        # With some slack, or a source at exactly this rate would lose every other pose to jitter.
        if 0 <= (arrived_s - self._sent_s) * self._uav.max_rate_hz < 0.9:
            return
        self._sent_s = arrived_s
        self._fixes.publish(convert.fix_to_ros(fix))
        self._poses.publish(convert.pose_to_ros(fix.position_m, fix.stamp_s))
        self._health.count("poses")
