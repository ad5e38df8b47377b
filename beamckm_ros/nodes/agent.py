"""The node on board one UAV."""

from functools import partial

from rclpy.node import Node

from beamckm_ros.control.protocol.messages import Status
from beamckm_ros.flights.live.modem import open_modem
from beamckm_ros.flights.live.receiver import Reading, receiver_inputs
from beamckm_ros.flights.live.terminal import Terminal
from beamckm_ros.msg import HandoverCommand, LinkState, Rss
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.parameters import now_s, own_uav


class AgentNode(Node):
    """Follows handovers, and reports the RSS of the station that it is listening to."""

    def __init__(self) -> None:
        super().__init__("agent")
        site, uav = own_uav(self)
        clock = partial(now_s, self)
        self._health = Health(self)
        self._reports = topics.RSS.publisher(self, uav.id)
        self._statuses = topics.HANDOVER_STATUS.publisher(self, uav.id)
        modem = open_modem(uav.modem) if uav.modem else None
        self._terminal = Terminal(site, uav.id, modem, clock, self._answer, self._health.fault)
        for topic, callback in (
            (topics.LINK, self._on_link),
            (topics.HANDOVER, self._on_command),
            (topics.RECEIVER, self._on_measurement),
        ):
            topic.subscribe(self, uav.id, self._health.guard(topic.name(uav.id), callback))
        self._receiver = None
        if uav.receiver:
            inputs = receiver_inputs(uav.receiver, clock)
            self._receiver = Listener(self, inputs, self._health.guard, self._on_reading)
            self._health.watch("no RSS", self._receiver)

    def destroy_node(self) -> None:
        if self._receiver:
            self._receiver.close()
        self._terminal.close()
        super().destroy_node()

    def _on_link(self, message: LinkState) -> None:
        self._terminal.follow(convert.link_from_ros(message))

    def _on_command(self, message: HandoverCommand) -> None:
        self._terminal.obey(convert.command_from_ros(message))

    def _answer(self, status: Status) -> None:
        self._statuses.publish(convert.status_to_ros(status, now_s(self)))
        if not status.accepted:
            reason, _, detail = status.reason.partition(": ")
            self._health.fault(f"refused: {reason}", f"{status.step.name} {detail}")

    def _on_measurement(self, message: Rss) -> None:
        if message.station == self._terminal.station:
            self._report(message)

    def _on_reading(self, reading: Reading, _source: str) -> None:
        if measurement := self._terminal.credit(reading):
            self._report(convert.measurement_to_ros(measurement))
        else:
            self._health.count("RSS between beams")

    def _report(self, message: Rss) -> None:
        self._reports.publish(message)
        self._health.count("RSS reports")
