"""A fleet over a bad network, in real time, while each kind of node is killed in turn.

usage: soak.py [--minutes 60] [--uavs 10] [--kill-every-s 120]

The controller is on one side of the network, and the drivers and agents on the other. Both are
started, and restarted, by `beamckm run`. This process flies the UAVs and plays the channel. It
prints its figures as JSON, and exits 1 after a crash, a bad beam or a UAV that stays unserved.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import shapely
import yaml
from bad_network import Bridge, Domain

from beamckm_ros import build_map, load_site
from beamckm_ros.control.protocol.messages import Measurement
from beamckm_ros.nodes import convert, topics
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.site.frames import LocalFrame

SLOT_S, SPEED_MPS, FAULT_SHARE = 0.1, 15.0, 0.1
PATIENCE_S = 240.0
STATIONS = {"a": (0, 110, 180), "b": (95, -55, 300), "c": (-95, -55, 60)}
# Whom to kill, and a topic that it subscribes to once it is back.
VICTIMS = (("main_controller", "/u0/pose"), ("a_driver", "/a/beam"), ("u0_agent", "/u0/link"))


def site_file(folder, uavs):
    stations = [
        {"id": name, "position": {"east_m": e, "north_m": n, "up_m": 10}, "heading_deg": heading}
        for name, (e, n, heading) in STATIONS.items()
    ]
    # One tower in the middle, so that every UAV has to be handed over.
    tower = shapely.transform(shapely.box(-60, -35, 60, 70), LocalFrame(47.4, 8.5).to_lon_lat_deg)
    feature = {"geometry": tower.__geo_interface__, "properties": {"height": 100}}
    (folder / "tower.geojson").write_text(json.dumps({"features": [feature]}))
    keys = {
        "origin": {"lat": 47.4, "lon": 8.5},
        "buildings": "tower.geojson",
        "area": {"size_m": 320, "min_up_m": 36, "max_up_m": 44},
        "controller": {"source": "prior"},
        "stations": stations,
        "uavs": [{"id": f"u{n}"} for n in range(uavs)],
    }
    (folder / "site.yaml").write_text(yaml.safe_dump(keys))
    return folder / "site.yaml"


class Air:
    """UAVs that circle past the stations, and what they hear. It runs on the stations' side."""

    def __init__(self, site, bridge, centre, edge):
        self.site, self._bridge, self._truth = site, bridge, build_map(site)
        self.uavs = [uav.id for uav in site.uavs]
        self.counts, self._beams = Counter(), {uav: {} for uav in self.uavs}
        self.served = dict.fromkeys(self.uavs, (0.0, 0))  # when last, and by which decision
        self._poses = [topics.POSE.publisher(centre.node, uav) for uav in self.uavs]
        self._receivers = [topics.RECEIVER.publisher(edge.node, uav) for uav in self.uavs]
        for station in STATIONS:
            topics.APPLIED.subscribe(edge.node, station, self._on_applied)
            topics.BEAM.subscribe(centre.node, station, self._check)
        for uav in self.uavs:
            topics.RSS.subscribe(edge.node, uav, self._on_report)
            topics.HANDOVER_STATUS.subscribe(edge.node, uav, self._on_status)
        edge.node.create_timer(SLOT_S, self._fly)

    def _check(self, message):
        beam = convert.beam_from_ros(message)
        self.counts["bad beams"] += not np.linalg.norm(beam.weights) <= 1 + 1e-9
        return beam

    def _on_applied(self, message):
        beam = self._check(message)
        self.counts["beams applied"] += 1
        self._beams[beam.uav][beam.station] = beam

    def _on_report(self, message):
        if message.rss_dbm > self.site.noise_dbm + LOST_SNR_DB:
            self.served[message.uav] = time.time(), message.sequence
            self.counts["slots served"] += 1

    def _on_status(self, message):
        self.counts["switches accepted"] += message.accepted

    def _fly(self):
        now_s = time.time()
        for n, uav in enumerate(self.uavs):
            angle = now_s * SPEED_MPS / (radius_m := 125 - 3 * n) + 2.4 * n
            at_m = (radius_m * np.cos(angle), radius_m * np.sin(angle), 40)
            self._bridge.send(self._poses[n], convert.pose_to_ros(at_m, now_s))
            self.counts["slots"] += 1
            for beam in self._beams[uav].values():
                if len(beam.weights) and now_s < beam.expiry_s:
                    rss_dbm = 30 + self._truth.gain_db(beam.station, beam.weights, at_m)
                    heard = Measurement(uav, beam.station, beam.sequence, now_s, rss_dbm)
                    self._receivers[n].publish(convert.measurement_to_ros(heard))

    def wait_until_served(self):
        """Seconds until every UAV has reported a live beam from a decision newer than now's."""
        began_s = time.time()
        before = {uav: max(self.served[uav][1], 1) for uav in self.uavs}  # 1 is a wide beam
        for uav in self.uavs:
            wait_for(lambda uav=uav: self.served[uav][1] > before[uav], f"{uav} to be served")
        return time.time() - began_s


def wait_for(condition, what):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)


def nodes_of(runs):
    return {
        word.removeprefix("__node:="): child
        for run in runs
        for child in run.children()
        for word in child.cmdline()
        if word.startswith("__node:=")
    }


def kill(process, node, topic):
    """Returns when its successor subscribes."""

    def subscribers():
        return {bytes(info.endpoint_gid) for info in node.get_subscriptions_info_by_topic(topic)}

    before = subscribers()
    process.kill()
    wait_for(lambda: subscribers() - before, f"a new subscriber to {topic}")


def soak(air, runs, centre, edge, options):
    air.wait_until_served()
    air.counts.clear()
    began_s, victims = time.monotonic(), cycle(VICTIMS)
    back_s, memory_mb = {name: [] for name, _ in VICTIMS}, {}
    while (flown_s := time.monotonic() - began_s) < 60 * options.minutes or [] in back_s.values():
        time.sleep(options.kill_every_s)
        for name, process in nodes_of(runs).items():
            memory_mb.setdefault((name, process.pid), []).append(process.memory_info().rss / 1e6)
        # Nothing is killed in the first half, so that a leak has time to show.
        if flown_s >= 30 * options.minutes:
            name, topic = next(victims)
            kill(nodes_of(runs)[name], (centre if name == "main_controller" else edge).node, topic)
            back_s[name].append(round(air.wait_until_served(), 2))
    wait_for(lambda: air.counts["switches accepted"], "a handover")
    growth_mb = Counter()
    for (name, _), sizes_mb in memory_mb.items():
        role = name.split("_")[-1]
        growth_mb[role] = max(growth_mb[role], round(sizes_mb[-1] - sizes_mb[0], 1))
    return {"served again after, s": back_s, "most growth of memory, MB": growth_mb, **air.counts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--uavs", type=int, default=10)
    parser.add_argument("--kill-every-s", type=float, default=120)
    options = parser.parse_args()
    centre, edge, bridge = Domain(), Domain(), Bridge(FAULT_SHARE)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("a+") as log:
        path = site_file(Path(folder), options.uavs)
        air = Air(load_site(path), bridge, centre, edge)
        down, up = (
            partial(bridge.carry, source=a, target=b) for a, b in ((centre, edge), (edge, centre))
        )
        for party in (*STATIONS, *air.uavs):
            down(topics.BEAM if party in STATIONS else topics.LINK, party)
            down(topics.HANDOVER, party)
            up(topics.HANDOVER_STATUS, party)
        for uav in air.uavs:
            up(topics.RSS, uav)
        runs = []
        try:
            for domain, roles in ((centre, ["controller"]), (edge, ["driver", "agent"])):
                domain.start()
                command = [sys.executable, "-P", "-m", "beamckm_ros.cli", "run", str(path)]
                command += [f"--only={role}" for role in roles]
                environment = os.environ | domain.environment
                runs.append(psutil.Popen(command, env=environment, stdout=log, stderr=log))
            figures = soak(air, runs, centre, edge, options)
        finally:
            for run in runs:
                run.terminate()
            codes = [run.wait() for run in runs]
            log.seek(0)
            said = log.read()
            print(said[-4000:], file=sys.stderr)
    kills = sum(map(len, figures["served again after, s"].values()))
    crashes = said.count("exited with code") - kills + said.count("Traceback") + any(codes)
    print(json.dumps(figures | {"messages": bridge.fates, "crashes": crashes}), flush=True)
    os._exit(bool(crashes or figures["bad beams"]))  # the domains' threads are still spinning


if __name__ == "__main__":
    main()
