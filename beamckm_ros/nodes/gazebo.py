"""The node that runs Gazebo, publishes its time on /clock, and ends when the mission is flown."""

import subprocess
from pathlib import Path

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.gz import GzProcess, find_gz
from beamckm_ros.flights.live.source import Stream
from beamckm_ros.msg import LinkState
from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.health import Health
from beamckm_ros.nodes.listener import Listener
from beamckm_ros.nodes.parameters import parameter
from beamckm_ros.nodes.readiness import missing_nodes
from beamckm_ros.sim.gazebo import pilot
from beamckm_ros.site import load_site

CHECK_S = 0.2
PROGRESS_EVERY_S = 10.0


class _Pilot(GzProcess):
    def __init__(self, mission: str) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__(["python3", "-I", pilot.__file__, mission], **pipes)

    def why_silent(self) -> str:
        return "the simulation is paused, or still loading"


class GazeboNode(Node):
    """The quadrotors stand on the ground until every node is there."""

    def __init__(self) -> None:
        super().__init__("gazebo")
        self._site = load_site(parameter(self, "site"))
        self._duration_s = parameter(self, "duration_s", 60.0)
        world, mission = Path(parameter(self, "world")).absolute(), parameter(self, "mission")
        self._server = GzProcess([find_gz(), "sim", "-s", "-r", world])
        self._window = (
            GzProcess([find_gz(), "sim", "-g"]) if parameter(self, "gui", False) else None
        )
        self._pilot = _Pilot(mission)
        self._time_s, self._links = 0.0, dict[str, str]()
        self._take_off_s: float | None = None
        self._clock_out = self.create_publisher(Clock, "/clock", 1)
        health, times = Health(self), Stream("Gazebo", lambda: self._pilot, float)
        self._listener = Listener(self, (times,), health.guard, self._on_time)
        health.watch("no simulated time", self._listener)
        for uav in self._site.uavs:
            topics.LINK.subscribe(self, uav.id, self._on_link)
        self.create_timer(CHECK_S, self._check)
        self.create_timer(PROGRESS_EVERY_S, self._log_progress)

    def destroy_node(self) -> None:
        self._listener.close()
        for process in filter(None, (self._window, self._server)):
            process.close()
        super().destroy_node()

    def _on_time(self, time_s: float, _source: str) -> None:
        self._time_s = time_s
        self._clock_out.publish(Clock(clock=convert.header(time_s).stamp))

    def _on_link(self, message: LinkState) -> None:
        self._links[message.uav] = message.station

    def _missing(self) -> list[str]:
        return missing_nodes(self, self._site, [uav.id for uav in self._site.uavs], self._links)

    def _check(self) -> None:
        if self._pilot.exit_code == pilot.NO_BINDINGS:
            raise InputError(
                f"The python3 beside {find_gz()} lacks Gazebo's transport and message bindings. "
                "Install gz-transport-python and gz-msgs-python, or python3-gz-transport13."
            )
        for name, process in (("Gazebo", self._server), ("The pilot", self._pilot)):
            if process.exit_code is not None:
                self.get_logger().error(f"{name} exited with code {process.exit_code}")
                raise SystemExit(1)
        if self._take_off_s is not None:
            if self._time_s > self._take_off_s + self._duration_s:
                raise SystemExit(0)
        elif not self._missing():
            self._take_off_s = self._time_s
            self._pilot.send(b"take off\n")
            self.get_logger().info(f"taking off for {self._duration_s:g} s")

    def _log_progress(self) -> None:
        if self._take_off_s is None:
            self.get_logger().info(f"waiting for {', '.join(self._missing())}")
            return
        links = ", ".join(f"{uav} is on {station}" for uav, station in self._links.items())
        flown_s = self._time_s - self._take_off_s
        self.get_logger().info(f"{flown_s:.0f} of {self._duration_s:g} s: {links}")
