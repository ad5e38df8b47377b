"""The controller node: poses and RSS in, beams and handovers out."""

import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.publisher import Publisher

from beamckm_ros.control.controller import Controller
from beamckm_ros.control.protocol.messages import Beam, Command, Link, Outgoing, Step
from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.doubts import misplacement
from beamckm_ros.flights.live.local import controller_inputs
from beamckm_ros.flights.live.source import Fix
from beamckm_ros.maps.build import build_map
from beamckm_ros.msg import HandoverStatus, Rss
from beamckm_ros.nodes import convert, signals, topics
from beamckm_ros.nodes.dispatcher import Dispatcher
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.install import explain_missing
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.parameters import now_s, parameter, settings
from beamckm_ros.nodes.plan import load_site_with
from beamckm_ros.nodes.topics import Topic
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav

PROGRESS_EVERY_S = 5.0


class ControllerNode(LifecycleNode):
    """`configure` reads the site and builds the map; while active it serves its UAVs."""

    def __init__(self) -> None:
        super().__init__("controller")
        self._site_file = parameter(self, "site")
        self._id = parameter(self, "id", "main")
        self._overrides = {name: parameter(self, name, "") for name in ("sca", "source", "poses")}
        self._health = Health(self)
        self._dispatcher: Dispatcher | None = None
        self._outputs: dict[str, Publisher] = {}
        self._inputs: list[Any] = []
        self._listeners: dict[str, Listener] = {}
        self._ticker: Any = None
        self._exit_code = 1
        if parameter(self, "autostart", True):
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise SystemExit(self._exit_code)
            self.trigger_activate()

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        try:
            with signals.exiting_at_once():
                self._load()
        except Exception as error:  # rclpy would swallow it
            self._exit_code, message = _explain(error)
            self.get_logger().error(message)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        assert self._dispatcher
        for uav in self._uavs:
            name, inputs = f"no poses of {uav.id}", controller_inputs(self._site, uav)
            on_fix = partial(self._on_fix, self._dispatcher, uav)
            self._listeners[name] = Listener(self, inputs, self._health.guard, on_fix)
            self._health.watch(name, self._listeners[name])
            self._listen(topics.RSS, uav.id, partial(self._on_rss, self._dispatcher, uav))
        for party in (*self._uav_ids, *self._station_ids):
            self._listen(topics.HANDOVER_STATUS, party, partial(self._on_status, self._dispatcher))
        self._ticker = self.create_timer(self._site.nodes.retry_s / 2, self._dispatcher.tick)
        self.get_logger().info(f"active, with {self._site.controller.sca} SCA")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        while self._inputs:
            self.destroy_subscription(self._inputs.pop())
        while self._listeners:
            name, listener = self._listeners.popitem()
            self._health.unwatch(name)
            listener.close()
        self.destroy_timer(self._ticker)
        if self._dispatcher:
            self._dispatcher.release_all()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        if self._dispatcher:
            self._dispatcher.close()
            self._dispatcher = None
        while self._outputs:
            self.destroy_publisher(self._outputs.popitem()[1])
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self.on_shutdown(None)
        super().destroy_node()

    def _load(self) -> None:
        site = load_site_with(self._site_file, **self._overrides)
        controller_settings = settings(self, "controller", site.controller)
        self._site: Site = site.model_copy(update={"controller": controller_settings})
        self._uavs = [uav for uav in self._site.uavs if uav.controller == self._id]
        if not self._uavs:
            raise InputError(f"{self._site_file}: no entry in `uavs` has `controller: {self._id}`.")
        self._quiet_until_s = time.monotonic() + PROGRESS_EVERY_S
        channel_map = build_map(self._site, progress=self._log_progress)
        controller = Controller(self._site, channel_map)
        self.get_logger().info(f"map of {self._site.name!r} ready, from {channel_map.source}")
        self._uav_ids = [uav.id for uav in self._uavs]
        self._station_ids = [station.id for station in self._site.stations]
        for parties, topic in ((self._uav_ids, topics.LINK), (self._station_ids, topics.BEAM)):
            for party in parties:
                for output in (topic, topics.HANDOVER):
                    self._outputs[output.name(party)] = output.publisher(self, party)
        self._dispatcher = Dispatcher(
            self._site, controller, partial(now_s, self), self._send, self._health
        )

    def _log_progress(self, done: int, total: int) -> None:
        if time.monotonic() > self._quiet_until_s:
            self.get_logger().info(f"building the map: {done} of {total}")
            self._quiet_until_s = time.monotonic() + PROGRESS_EVERY_S

    def _listen(self, topic: Topic, owner: str, callback: Callable[[Any], None]) -> None:
        guarded = self._health.guard(topic.name(owner), callback)
        self._inputs.append(topic.subscribe(self, owner, guarded))

    def _on_fix(self, dispatcher: Dispatcher, uav: Uav, fix: Fix, _topic: str) -> None:
        if remark := misplacement(self._site, uav, fix.position_m):
            self._health.fault(remark.name, f"{uav.id} {remark.detail}")
        dispatcher.pose(uav, fix)

    def _on_rss(self, dispatcher: Dispatcher, uav: Uav, message: Rss) -> None:
        dispatcher.rss(uav, convert.measurement_from_ros(message))

    def _on_status(self, dispatcher: Dispatcher, message: HandoverStatus) -> None:
        dispatcher.status(convert.status_from_ros(message))

    def _send(self, message: Outgoing) -> None:
        time_s = now_s(self)
        match message:
            case Beam():
                name, ros = topics.BEAM.name(message.station), convert.beam_to_ros(message, time_s)
            case Link():
                name, ros = topics.LINK.name(message.uav), convert.link_to_ros(message, time_s)
            case Command():
                party = message.uav if message.step is Step.SWITCH else message.station
                name, ros = topics.HANDOVER.name(party), convert.command_to_ros(message, time_s)
        self._outputs[name].publish(ros)


def _explain(error: Exception) -> tuple[int, str]:
    """An exit code and a message."""
    if isinstance(error, ModuleNotFoundError):
        return 2, explain_missing(error)
    return (2, str(error)) if isinstance(error, InputError) else (1, traceback.format_exc())
