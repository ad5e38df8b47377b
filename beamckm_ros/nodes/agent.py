"""The node on board one UAV."""

from rclpy.node import Node

from beamckm_ros.control.protocol.follower import Follower
from beamckm_ros.errors import InputError
from beamckm_ros.msg import HandoverCommand, LinkState, Rss
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.parameters import now_s, parameter
from beamckm_ros.site import load_site


class AgentNode(Node):
    """Follows handovers, and reports the RSS of the station that it is listening to."""

    def __init__(self) -> None:
        super().__init__("agent")
        site_file, uav = parameter(self, "site"), parameter(self, "id")
        site = load_site(site_file)
        if uav not in {entry.id for entry in site.uavs}:
            raise InputError(f"{site_file}: `uavs` has no {uav!r}. Add it, or correct `id`.")
        self._follower = Follower(site, uav)
        self._health = Health(self)
        self._reports = topics.RSS.publisher(self, uav)
        self._statuses = topics.HANDOVER_STATUS.publisher(self, uav)
        for topic, callback in (
            (topics.LINK, self._on_link),
            (topics.HANDOVER, self._on_command),
            (topics.RECEIVER, self._on_measurement),
        ):
            topic.subscribe(self, uav, self._health.guard(topic.name(uav), callback))

    def _on_link(self, message: LinkState) -> None:
        if fault := self._follower.follow(convert.link_from_ros(message), now_s(self)):
            raise InputError(fault)

    def _on_command(self, message: HandoverCommand) -> None:
        status = self._follower.obey(convert.command_from_ros(message), now_s(self))
        self._statuses.publish(convert.status_to_ros(status, now_s(self)))
        if not status.accepted:
            self._health.fault(f"refused: {status.reason}", status.step.name)

    def _on_measurement(self, message: Rss) -> None:
        if message.station == self._follower.station:
            self._reports.publish(message)
            self._health.count("RSS reports")
