"""The node that plays a recorded flight in real time."""

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from beamckm_ros.control.protocol.messages import Beam, Measurement
from beamckm_ros.flights.radio_log import SAME_BEAM, likeness
from beamckm_ros.msg import BeamCommand
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.parameters import now_s, parameter
from beamckm_ros.nodes.replay import flight_to_play
from beamckm_ros.sim.world import SLOT_S
from beamckm_ros.site import load_site

SETTLE_SLOTS = 10  # for discovery before the flight, and for the last messages after it
PROGRESS_EVERY_S = 10.0
OPTIONS = {
    "uav": "Which vehicle of the file, or which topic of the bag",
    "move_to": "EAST,NORTH[,UP]: where in the site the flight is to start",
}


class PlayerNode(Node):
    """Holds the first pose until the nodes serve it, sends one in each slot, and then exits.

    A recorded RSS goes to the agent only while the beam that it measured is on the air again.
    """

    def __init__(self) -> None:
        super().__init__("player")
        self._site, self._uav = load_site(parameter(self, "site")), parameter(self, "id")
        uav, move_to = (
            self.declare_parameter(name, "", ParameterDescriptor(description=text)).value
            for name, text in OPTIONS.items()
        )
        self._flight = flight_to_play(self._site, parameter(self, "bag"), uav, move_to)
        readings = self._flight.radio.readings if self._flight.radio else []
        self._readings = {int(reading.time_s // SLOT_S): reading for reading in readings}
        self._poses = topics.POSE.publisher(self, self._uav)
        self._receiver = topics.RECEIVER.publisher(self, self._uav)
        self._health = Health(self)
        self._on_air: dict[str, Beam] = {}
        for station in self._site.stations:
            guarded = self._health.guard(topics.APPLIED.name(station.id), self._on_applied)
            topics.APPLIED.subscribe(self, station.id, guarded)
        self._half_slots = -2 * SETTLE_SLOTS
        self.create_timer(SLOT_S / 2, self._tick)
        self.create_timer(PROGRESS_EVERY_S, self._log_progress)

    def _on_applied(self, message: BeamCommand) -> None:
        self._on_air[message.station] = convert.beam_from_ros(message)

    def _is_served(self) -> bool:
        drivers = (self.count_publishers(topics.APPLIED.name(s.id)) for s in self._site.stations)
        # The agent and the recorder both listen to the receiver.
        return bool(self._on_air) and all(drivers) and self._receiver.get_subscription_count() > 1

    def _tick(self) -> None:
        slot, is_second_half = divmod(self._half_slots, 2)
        waits = self._half_slots == 1 - 2 * SETTLE_SLOTS and not self._is_served()
        self._half_slots += -1 if waits else 1
        if (slot - SETTLE_SLOTS) * SLOT_S > self._flight.time_s[-1]:
            raise SystemExit(0)
        if is_second_half:
            self._send_reading(slot)
        else:
            self._send_pose(np.clip([slot * SLOT_S], 0, self._flight.time_s[-1]))

    def _send_pose(self, time_s: np.ndarray) -> None:
        if self._flight.knows(time_s, SLOT_S)[0]:
            position_m = self._flight.position_at(time_s)[0].tolist()
            self._poses.publish(convert.pose_to_ros(position_m, now_s(self)))

    def _send_reading(self, slot: int) -> None:
        reading = self._readings.get(slot)
        if reading is None or reading.weights is None:
            return
        beam = self._on_air.get(reading.station)
        if beam and likeness(beam.weights, reading.weights) >= SAME_BEAM:
            heard = Measurement(
                self._uav, beam.station, beam.sequence, now_s(self), reading.rss_dbm
            )
            self._receiver.publish(convert.measurement_to_ros(heard))
            self._health.count("RSS played")
        else:
            self._health.count("RSS of a beam that is not on")

    def _log_progress(self) -> None:
        played_s, length_s = self._half_slots * SLOT_S / 2, self._flight.time_s[-1]
        news = f"{played_s:.0f} of {length_s:.0f} s" if played_s > 0 else "waiting for the nodes"
        self.get_logger().info(news)
