"""Every command, Python call and node start, on a usual input and on ten times as much.

usage: command_speed.py CITY.geojson

Times are in seconds, and in starts of a bare Python that imports numpy, from the same run. The
large site has ten times the ground, buildings and stations; the long flight ten times the samples.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import rclpy
from cities import city_site, tour_m

from beamckm_ros import Controller, build_map, load_site, read_flight
from beamckm_ros.nodes.loopback import private_network
from beamckm_ros.nodes.plan import plan_site

SIZES = {"usual": (3, 512, 3000), "large": (30, 1620, 30_000)}  # stations, side in metres, samples
LAYERS = {"min_up_m": 56, "max_up_m": 64}  # few, since map_speed.py times the whole height


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def python(*words):
    subprocess.run([sys.executable, "-P", *map(str, words)], check=True, capture_output=True)


def node_start(process, watcher):
    """Until it publishes its diagnostics, or, for the controller, its links."""
    topic = "/u1/link" if process.role == "controller" else "/diagnostics"
    command = [*process.program, "--ros-args", *process.ros_arguments]
    while watcher.count_publishers(topic):
        time.sleep(0.01)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as node:
        began = time.perf_counter()
        while not watcher.count_publishers(topic) and node.poll() is None:
            time.sleep(0.01)
        spent_s = time.perf_counter() - began
        node.terminate()
    assert node.returncode == 0
    return spent_s


def times_s(city, folder, stations, size_m, samples, watcher):
    uavs = [{"id": "u1"}, {"id": "u2", "source": "mavros"}]
    site = city_site(city, folder, stations, size_m, area=LAYERS | {"size_m": size_m}, uavs=uavs)
    file, flight = site.buildings.with_suffix(".yaml"), folder / "flight.csv"
    track_m = tour_m(site, np.arange(samples), False, np.random.default_rng(0), up_m=60)
    np.savetxt(flight, np.c_[np.arange(samples) / 10, track_m], "%.2f", ",", header="t,x,y,z")
    beamckm = partial(python, "-m", "beamckm_ros.cli")
    works = {
        "beamckm --help": lambda: beamckm("--help"),
        "beamckm init": lambda: beamckm(
            "init", site.buildings, "--out", folder / "new.yaml", "--size-m", size_m,
            "--stations", stations,
        ),
        "beamckm map, new": lambda: beamckm("map", file, "--out", folder / "1.png"),
        "beamckm map, cached": lambda: beamckm("map", file, "--out", folder / "2.png"),
        "beamckm world": lambda: beamckm("world", file, "--out", folder / "world"),
        "beamckm replay": lambda: beamckm("replay", file, flight, "--out", folder / "replay"),
        "beamckm doctor --listen 0": lambda: beamckm("doctor", file, "--listen", 0),
        "load_site": lambda: load_site(file),
        "read_flight": lambda: read_flight(flight, site),
        "build_map, cached": lambda: build_map(site),
        "gain_db": lambda: build_map(site).gain_db("s0", np.ones(16) / 4, track_m),
        "Controller": lambda: Controller(site, build_map(site)),
    }  # fmt: skip
    spent_s = {name: seconds(work) for name, work in works.items()}
    for role, process in {p.role: p for p in plan_site(file).processes[::-1]}.items():
        # The best of a few, since DDS sometimes takes seconds to notice a new node.
        spent_s[f"{role} node"] = min(node_start(process, watcher) for _ in range(4))
    return spent_s


def main(city):
    os.environ.update(private_network())
    rclpy.init()
    watcher, columns = rclpy.create_node("watcher"), []
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            os.environ["BEAMCKM_CACHE_DIR"] = folder
            columns.append(times_s(city, Path(folder), *size, watcher))
    bare_s = min(seconds(lambda: python("-c", "import numpy")) for _ in range(5))
    for name in columns[0]:
        cells = (f"{column[name]:7.2f} s {column[name] / bare_s:6.1f}" for column in columns)
        print(f"{name:26}", *cells)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
