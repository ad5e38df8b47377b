"""A damaged file or message gives a result or an `InputError`, and nothing else."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from bag_files import poses, write_bag
from block_site import blocks, blocks_file
from field_site import field
from osm_files import osm_text, square

from beamckm_ros import InputError, load_site, read_flight
from beamckm_ros.flights.live.gazebo import read_odometry
from beamckm_ros.flights.live.px4 import px4_inputs
from beamckm_ros.flights.live.px4_layout import CDR_HEADER, LAYOUTS
from beamckm_ros.flights.live.receiver import receiver_inputs
from beamckm_ros.site.nodes import Receiver, Uav

FLIGHTS = Path(__file__).parents[2] / "shared/data/flights"
ROUNDS = 150
WORDS = (
    b"", b"nan", b"-inf", b"1e999", b"1e300", b"-1", b"0", b"9" * 400, b"null", b"true", b"[]",
    b"{}", b'""', b"[[", b"*a", b"\x00", b"\xff\xfe", b"\n", "٣".encode(), b"1:2:3",
)  # fmt: skip


def damaged(content, rng, text):
    if text and rng.random() < 0.7:
        for _ in range(rng.integers(1, 3)):
            words = list(re.finditer(rb'"[^"]*"|[\w.-]+', content))
            word = words[rng.integers(len(words))]
            content = (
                content[: word.start()] + WORDS[rng.integers(len(WORDS))] + content[word.end() :]
            )
        return content
    changed = bytearray(content)
    # Headers and indexes lie at the ends.
    for at in (len(content) * rng.beta(0.4, 0.4, rng.integers(1, 30))).astype(int) % len(content):
        changed[at] = rng.integers(256)
    return changed[: rng.integers(len(content))] if rng.random() < 0.2 else changed


def fuzz(path, read, text):
    content, rng = path.read_bytes(), np.random.default_rng(0)
    read()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, rng, text))
        with suppress(InputError):
            read()


def fuzz_flight(path, text=False):
    def read():
        flight = read_flight(path)
        assert np.isfinite(flight.position_m).all() and np.all(np.diff(flight.time_s) > 0)

    fuzz(path, read, text)


def test_site_files(tmp_path):
    uavs = [{"id": "u1", "source": "mavlink", "receiver": {"address": "5600"}}]
    path = blocks_file(tmp_path, uavs=uavs, controller={"sca": "field", "map_error": 1})
    fuzz(path, lambda: load_site(path), text=True)


@pytest.mark.parametrize("name", ["blocks.geojson", "city.osm"])
def test_buildings(tmp_path, name):
    tags = {"building": "yes", "height": "12", "type": "multipolygon"}
    ways = [(square(0, 0, 30), {}), (square(9, 9, 9), {}), (square(40, 0, 9), tags)]
    (tmp_path / "city.osm").write_text(osm_text(ways, [({1: "outer", 2: "inner"}, tags)]))
    site = blocks(tmp_path, buildings=name)

    def read():
        assert np.isfinite(site.footprints.triangles()).all()

    fuzz(site.buildings, read, text=True)


def test_tables(tmp_path):
    rows = [f"{n / 2},47.4,{8.5 + n / 1e5},30,u1,west,-60,{n}" for n in range(8)]
    header = "time,lat,lon,up_m,uav,station,rss_dbm,beam_right_deg"
    (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    fuzz_flight(tmp_path / "a.csv", text=True)


def test_plans(tmp_path):
    items = [
        {
            "command": command,
            "frame": 3,
            "doJumpId": n,
            "params": [1, 1, 9, 0, 47.4, 8.5 + n / 1e3, 30],
        }
        for n, command in enumerate((22, 16, 178, 18, 19, 177, 21, 20))
    ]
    mission = {"plannedHomePosition": [47.4, 8.5, 400], "hoverSpeed": 5, "items": items}
    (tmp_path / "a.plan").write_text(json.dumps({"mission": mission}))
    fuzz_flight(tmp_path / "a.plan", text=True)


@pytest.mark.parametrize(
    ("storage", "compression"), [("sqlite3", "none"), ("mcap", "none"), ("mcap", "storage")]
)
def test_bags(tmp_path, storage, compression):
    track_m = np.linspace((0, 0, 30), (40, 0, 30), 40)
    bag = write_bag(tmp_path / "bag", poses(track_m), storage, compression)
    fuzz_flight(next(bag.glob("bag*")))


@pytest.mark.skipif(not FLIGHTS.exists(), reason="the recorded flights are not here")
@pytest.mark.parametrize(
    "name", ["ardupilot_sample.bin", "ardupilot_flight.tlog", "px4_sitl_bag/flight_data_0.db3"]
)
def test_logs(tmp_path, name):
    path = tmp_path / Path(name).name
    path.write_bytes((FLIGHTS / name).read_bytes()[:400_000])
    fuzz_flight(path)


def test_live_messages():
    site, uav = field(), Uav(id="u1")
    odometry = {
        "header": {"stamp": {"sec": "9", "nsec": 5}},
        "pose": {"position": {"x": 1, "z": 30}, "orientation": {"w": 1}},
        "twist": {"linear": {"x": 2}},
    }
    position = np.ones(1, LAYOUTS["1.16"])
    position["ref_lat"], position["ref_lon"] = site.origin.lat, site.origin.lon
    readers = (
        (partial(read_odometry, uav), json.dumps(odometry).encode()),
        (receiver_inputs(Receiver(address="5700"), lambda: 9.0)[0].read, b"-61.5 8.9"),
        (px4_inputs(site, uav)[0].read, CDR_HEADER + position.tobytes()),
    )
    rng = np.random.default_rng(0)
    for read, content in readers:
        assert read(content)
        for _ in range(10 * ROUNDS):
            with suppress(InputError):
                got = read(bytes(damaged(content, rng, text=content.isascii())))
                assert np.isfinite(getattr(got, "position_m", None) or got.rss_dbm).all()
