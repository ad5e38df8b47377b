"""The node that draws a site for RViz and Foxglove. It works only while someone is looking."""

import math
from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from visualization_msgs.msg import Marker, MarkerArray

from beamckm_ros.control.protocol.messages import GONE, Beam
from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.local import controller_inputs
from beamckm_ros.flights.live.source import Fix
from beamckm_ros.msg import BeamCommand, LinkState
from beamckm_ros.nodes import convert, signals, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.parameters import parameter
from beamckm_ros.nodes.plan import load_site_with

if TYPE_CHECKING:
    from beamckm_ros.nodes.markers import Step

FRAME_S = 0.2
TRACK_STEPS, STEP_M = 400, 2.0
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ViewerNode(Node):
    def __init__(self) -> None:
        super().__init__("viewer")
        overrides = {name: parameter(self, name, "") for name in ("sca", "source", "poses")}
        self._site = load_site_with(parameter(self, "site"), **overrides)
        area = self._site.area
        span = FloatingPointRange(from_value=float(area.min_up_m), to_value=float(area.max_up_m))
        descriptor = ParameterDescriptor(
            description="Height of the map's slice", floating_point_range=[span]
        )
        self.declare_parameter("slice_up_m", (span.from_value + span.to_value) / 2, descriptor)
        self._health = Health(self)
        self._outputs = {
            name: self.create_publisher(MarkerArray, f"markers/{name}", LATCHED)
            for name in ("site", "links", "slice")
        }
        self._tracks: dict[str, deque[Step]] = {}
        self._serving: dict[str, str] = {}
        self._beams: dict[tuple[str, str], Beam] = {}
        self._site_drawn, self._listening, self._slice_up_m = False, False, math.nan
        self.create_timer(FRAME_S, self._draw)

    def _draw(self) -> None:
        watched = [name for name, out in self._outputs.items() if out.get_subscription_count()]
        if not watched:
            return
        from beamckm_ros.nodes import markers  # loads the plotting and geometry libraries

        if "links" in watched:
            self._listen()
            drawn = [Marker(action=Marker.DELETEALL)]
            for number, (uav, track) in enumerate(self._tracks.items()):
                drawn += markers.track_markers(self._site, number, uav, track)
            for number, beam in enumerate(self._beams.values()):
                if beam.uav in self._tracks:
                    uav_m = self._tracks[beam.uav][-1][0]
                    drawn.append(markers.beam_marker(self._site, number, beam, uav_m))
            self._publish("links", drawn)
        if "site" in watched and not self._site_drawn:
            self._site_drawn = True
            self._publish("site", markers.site_markers(self._site))
        up_m = self.get_parameter("slice_up_m").value
        if "slice" in watched and up_m != self._slice_up_m:
            self._slice_up_m = up_m
            with signals.exiting_at_once():
                from beamckm_ros.maps.build import build_map

                self._publish("slice", [markers.slice_marker(build_map(self._site), up_m)])

    def _publish(self, name: str, markers: list[Marker]) -> None:
        self._outputs[name].publish(MarkerArray(markers=markers))

    def _listen(self) -> None:
        if self._listening:
            return
        self._listening, guard = True, self._health.guard
        for uav in self._site.uavs:
            Listener(self, controller_inputs(self._site, uav), guard, partial(self._on_fix, uav.id))
            topics.LINK.subscribe(self, uav.id, partial(self._on_link, uav.id))
        for station in self._site.stations:
            on_beam = guard(topics.APPLIED.name(station.id), self._on_beam)
            topics.APPLIED.subscribe(self, station.id, on_beam)

    def _on_fix(self, uav: str, fix: Fix, _topic: str) -> None:
        track = self._tracks.setdefault(uav, deque(maxlen=TRACK_STEPS))
        if len(track) > 1 and math.dist(track[-2][0], track[-1][0]) < STEP_M:
            track.pop()  # the last step only marks where the UAV is now
        track.append((fix.position_m, self._serving.get(uav, "")))

    def _on_link(self, uav: str, message: LinkState) -> None:
        self._serving[uav] = "" if message.state == GONE else message.station

    def _on_beam(self, message: BeamCommand) -> None:
        beam = convert.beam_from_ros(message)
        self._beams.pop((beam.station, beam.uav), None)
        if len(beam.weights) and beam.uav in self._tracks:
            sizes = {station.id: station.array.size for station in self._site.stations}
            if sizes.get(beam.station) != len(beam.weights) or not all(abs(beam.weights) <= 1):
                raise InputError("beam fits no station")
            self._beams[beam.station, beam.uav] = beam
