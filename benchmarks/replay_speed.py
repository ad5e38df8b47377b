"""Reading beside the reading libraries alone, and replay beside real time, from one run.

usage: replay_speed.py [LOG...]   (bags, and .ulg, .bin or .tlog files)
"""

import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from pymavlink import mavutil
from pyulog import ULog
from rosbags.highlevel import AnyReader

from beamckm_ros import build_map, load_site, read_flight
from beamckm_ros.evaluation.replay import Replay
from beamckm_ros.evaluation.truth import Truth, saved_truth
from beamckm_ros.flights.ulog import TOPICS
from beamckm_ros.nodes.demo import MUNICH
from beamckm_ros.sim.scenario import load_scenario

sys.path.append(str(Path(__file__).parents[1] / "test"))
from bag_files import STORE, picture, poses, write_bag


def library_alone(path):
    """The least that gets the positions out of the file."""
    if path.suffix == ".ulg":
        ULog(str(path), list(TOPICS))
    elif path.is_dir():
        with AnyReader([path], default_typestore=STORE) as bag:
            wanted = [c for c in bag.connections if c.topic.endswith(("pose", "position"))]
            for connection, _, data in bag.messages(wanted):
                if connection.msgtype in STORE.types:
                    bag.deserialize(data, connection.msgtype)
    else:
        log = mavutil.mavlink_connection(str(path))
        while log.recv_match(type=["POS", "GLOBAL_POSITION_INT"]):
            pass
        log.close()


def reading(path):
    ours_s, theirs_s = (
        min(timeit.repeat(partial(read, path), number=1, repeat=4))
        for read in (read_flight, library_alone)
    )
    tracemalloc.start()
    read_flight(path)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    size_mb = sum(file.stat().st_size for file in (path, *path.glob("*"))) / 1e6
    print(
        f"{path.name}: {ours_s / theirs_s:.2f} times the library; {peak_mb:.0f} of {size_mb:.0f} MB"
    )


def replaying(site, bag, folder):
    channel_map, flight = build_map(site), read_flight(bag, site)
    traced = saved_truth(MUNICH / "truth.safetensors", site, channel_map.source)
    command = [sys.executable, "-P", "-m", "beamckm_ros.cli", "replay", "demo", bag, "--out"]
    works = {
        "forecast": lambda: Replay.prepare(site, flight).run(channel_map, Truth(None, "")),
        "scored": lambda: Replay.prepare(site, flight).run(channel_map, traced),
        "the command, scored": lambda: subprocess.check_output(
            [*command, folder / "out" / bag.name]
        ),
    }
    works["scored"]()  # compiles
    for name, work in works.items():
        began_s = time.perf_counter()
        work()
        ratio = flight.time_s[-1] / (time.perf_counter() - began_s)
        print(f"{bag.name}, {name}: {ratio:.0f} times real time")


def main(logs):
    site = load_site(MUNICH / "site.yaml")
    (route,) = load_scenario(MUNICH / "scenario.yaml", site).routes
    track_m = np.array([route.position_m(slot / 10) for slot in range(18_000)])

    def with_camera():
        for topic, time_s, pose in poses(track_m[:1800]):
            yield topic, time_s, pose
            yield "/camera", time_s, picture(time_s, 300_000)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bags = [write_bag(folder / f"{n}_minutes", poses(track_m[: 600 * n])) for n in (3, 30)]
        cameras = [write_bag(folder / f"camera_{s}", with_camera(), s) for s in ("mcap", "sqlite3")]
        for path in (*logs, *bags, *cameras):
            reading(path)
        for bag in bags:
            replaying(site, bag, folder)


if __name__ == "__main__":
    main(map(Path, sys.argv[1:]))
