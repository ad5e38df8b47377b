"""The node of one base station."""

from rclpy.node import Node

from beamckm_ros.control.protocol.messages import Beam
from beamckm_ros.msg import BeamCommand, HandoverCommand
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.parameters import now_s, parameter
from beamckm_ros.site import load_site
from beamckm_ros.stations.driver import find_driver
from beamckm_ros.stations.table import BeamTable


class DriverNode(Node):
    """Checks beams and handover steps, applies them, and reports what is on the air."""

    def __init__(self) -> None:
        super().__init__("driver")
        site, station = load_site(parameter(self, "site")), parameter(self, "id")
        radio = site.station(station)
        self._table = BeamTable(site, station, find_driver(radio)(radio), self._report)
        self._health = Health(self)
        self._applied = topics.APPLIED.publisher(self, station)
        self._statuses = topics.HANDOVER_STATUS.publisher(self, station)
        for topic, callback in ((topics.BEAM, self._on_beam), (topics.HANDOVER, self._on_command)):
            topic.subscribe(self, station, self._health.guard(topic.name(station), callback))
        self.create_timer(site.nodes.retry_s, self._expire)

    def destroy_node(self) -> None:
        self._table.close()
        super().destroy_node()

    def _expire(self) -> None:
        for uav in self._table.expire(now_s(self)):
            self._health.fault("beams widened", f"no command for {uav}; is its controller running?")

    def _on_beam(self, message: BeamCommand) -> None:
        self._table.steer(convert.beam_from_ros(message), now_s(self))
        self._health.count("beams applied")

    def _on_command(self, message: HandoverCommand) -> None:
        status = self._table.obey(convert.command_from_ros(message), now_s(self))
        self._statuses.publish(convert.status_to_ros(status, now_s(self)))
        if not status.accepted:
            reason, _, detail = status.reason.partition(": ")
            self._health.fault(f"refused: {reason}", f"{status.step.name} {detail}")

    def _report(self, beam: Beam) -> None:
        self._applied.publish(convert.beam_to_ros(beam, now_s(self)))
