"""Pose in to beam out over ROS 2, against a bare rclpy round trip in the same run; and a fleet.

usage: python benchmarks/ros_speed.py [latency] [fleet] [overload]
The controller is the real process, started by `beamckm run --only controller`, on loopback.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from beamckm_ros.nodes import convert, topics
from beamckm_ros.nodes.demo import MUNICH
from beamckm_ros.nodes.loopback import private_network

TRIPS, PAUSE_S = 500, 0.01
UAVS, STATIONS, FLEET_S = 50, 30, 20.0


@contextmanager
def running(*arguments: object) -> Iterator[psutil.Popen]:
    process = psutil.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def controller(site: Path):
    return running(
        "-m", "beamckm_ros.cli", "run", site, "--source", "prior", "--only", "controller"
    )


@contextmanager
def spinning(name: str) -> Iterator[tuple[rclpy.node.Node, SingleThreadedExecutor]]:
    node, executor = rclpy.create_node(name), SingleThreadedExecutor()
    executor.add_node(node)
    yield node, executor
    node.destroy_node()


def echo() -> None:
    """The least that a node can do with a pose."""
    node = rclpy.create_node("echo")
    topics.POSE.subscribe(node, "ping", topics.POSE.publisher(node, "pong").publish)
    rclpy.spin(node)


def round_trip_s(executor, publisher, message, heard: list) -> float:
    """Send, and wait for something new. Gives infinity if nothing comes within a second."""
    time.sleep(PAUSE_S)
    for _ in range(4):
        executor.spin_once(0)
    before, began = max(heard, default=0), time.perf_counter()
    publisher.publish(message)
    while max(heard, default=0) == before:
        if time.perf_counter() - began > 1:
            return np.inf
        executor.spin_once(1)
    elapsed_s = time.perf_counter() - began
    del heard[:-1]
    return elapsed_s


def latency() -> None:
    """Munich, one UAV. The two kinds of trip alternate, so that they share the machine's mood."""
    site = MUNICH / "site.yaml"
    with controller(site), running(__file__, "echo"), spinning("a") as a, spinning("b") as b:
        echoes, beams = [], []
        ping, pose = topics.POSE.publisher(a[0], "ping"), topics.POSE.publisher(b[0], "u1")
        topics.POSE.subscribe(a[0], "pong", lambda _: echoes.append(time.perf_counter()))
        topics.BEAM.subscribe(b[0], "southwest", lambda beam: beams.append(beam.sequence))
        trips_s = []
        while len(trips_s) < TRIPS:
            message = convert.pose_to_ros((-120, -70 + len(trips_s) / 50, 37), time.time())
            pair = (
                round_trip_s(a[1], ping, message, echoes),
                round_trip_s(b[1], pose, message, beams),
            )
            if trips_s or np.isfinite(pair).all():
                trips_s.append(pair)
    bare_ms, beam_ms = 1e3 * np.median(trips_s, axis=0)
    print(f"bare round trip {bare_ms:.2f} ms, pose to beam {beam_ms:.2f} ms (medians of {TRIPS})")
    print(f"ratio {beam_ms / bare_ms:.1f}")


def fleet_site(folder: Path) -> Path:
    """An open field with a grid of stations 160 m apart."""
    stations = [
        {
            "id": f"s{n}",
            "position": {
                "east_m": 160 * (n % 6) - 400,
                "north_m": 160 * (n // 6) - 320,
                "up_m": 10,
            },
            "heading_deg": 37 * n % 360,
            "range_m": 256,
        }
        for n in range(STATIONS)
    ]
    keys = {
        "origin": {"lat": 47.4, "lon": 8.5},
        "area": {"size_m": 1024, "cell_m": 8, "min_up_m": 32, "max_up_m": 48},
        "stations": stations,
        "uavs": [{"id": f"u{n}"} for n in range(UAVS)],
    }
    (folder / "fleet.yaml").write_text(yaml.safe_dump(keys))
    return folder / "fleet.yaml"


def fleet(rate_hz: float) -> None:
    """Each UAV circles at 10 m/s. This process also accepts every handover step."""
    with (
        tempfile.TemporaryDirectory() as folder,
        controller(fleet_site(Path(folder))) as run,
        spinning("fleet") as (node, executor),
    ):
        uavs, stations = [f"u{n}" for n in range(UAVS)], [f"s{n}" for n in range(STATIONS)]
        poses = [topics.POSE.publisher(node, uav) for uav in uavs]
        sent_s, beams, counts = defaultdict(list), defaultdict(dict), {}

        def accept(publisher, message) -> None:
            status = convert.command_from_ros(message).answer()
            publisher.publish(convert.status_to_ros(status, time.time()))

        def note(beam) -> None:
            beams[beam.uav].setdefault(beam.sequence, convert.seconds(beam.header.stamp))

        def tally(message) -> None:
            counts.update({v.key: int(v.value) for v in message.status[0].values})

        def fly(group: range) -> None:
            for n in group:
                angle = time.time() * 10 / (radius_m := 60 + 7 * n) + n
                position_m = radius_m * np.cos(angle), radius_m * np.sin(angle), 40
                sent_s[uavs[n]].append(time.time())
                poses[n].publish(convert.pose_to_ros(position_m, time.time()))

        for party in uavs + stations:
            answers = topics.HANDOVER_STATUS.publisher(node, party)
            topics.HANDOVER.subscribe(node, party, partial(accept, answers))
        for station in stations:
            topics.BEAM.subscribe(node, station, note)
        node.create_subscription(DiagnosticArray, "/diagnostics", tally, 10)
        for first in range(5):  # five groups, out of phase
            node.create_timer(1 / rate_hz, partial(fly, range(first, UAVS, 5)))
            time.sleep(0.2 / rate_hz)
        while len(beams) < UAVS:
            executor.spin_once()
        (child,) = run.children()
        child.cpu_percent()
        began_s, before = time.time(), dict(counts)
        while time.time() < began_s + FLEET_S + 1:
            executor.spin_once()
        cpu_pct = child.cpu_percent()

    def timed(times_s) -> np.ndarray:
        times_s = np.array(list(times_s))
        return times_s[(times_s > began_s) & (times_s < began_s + FLEET_S)]

    asked = np.array([len(timed(sent_s[uav])) for uav in uavs]) / FLEET_S
    served_s = [timed(beams[uav].values()) for uav in uavs]
    served = np.array([len(times_s) for times_s in served_s]) / FLEET_S
    gap_ms = 1e3 * max(np.diff(np.sort(times_s)).max() for times_s in served_s)
    print(f"{UAVS} UAVs, {STATIONS} stations, {asked.mean():.1f} poses a second from each")
    print(f"  new beams a second: mean {served.mean():.1f}, worst UAV {served.min():.1f}")
    print(f"  longest wait for one {gap_ms:.0f} ms; controller at {cpu_pct:.0f}% of a core")
    print("  counted:", {key: count - before.get(key, 0) for key, count in counts.items()})


if __name__ == "__main__":
    parts = {"latency": latency, "fleet": partial(fleet, 10), "overload": partial(fleet, 100)}
    if sys.argv[1:] != ["echo"]:
        os.environ.update(private_network())
    rclpy.init()
    for name in sys.argv[1:] or parts:
        {**parts, "echo": echo}[name]()
