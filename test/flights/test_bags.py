import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from bag_files import START_S, fix, picture, pose, poses, write_bag
from field_site import field

from beamckm_ros import InputError, read_flight

TRACK_M = np.linspace((-60, 20, 30), (60, -20, 32), 600)
STORAGES = ("sqlite3", "mcap")


def files_of(bag):
    return [path for path in bag.iterdir() if path.name != "metadata.yaml"]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [(s, c) for s in STORAGES for c in ("none", "file", "message")] + [("mcap", "storage")],
)
def test_every_way_to_store_a_bag_gives_the_same_flight(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "bag", poses(TRACK_M), storage, compression)
    for path in (bag, bag / "metadata.yaml", *files_of(bag)):
        flight = read_flight(path, field())
        assert flight.position_m == pytest.approx(TRACK_M)
        assert flight.time_s == pytest.approx(np.arange(600) / 10, abs=1e-5)
        assert not flight.notes


@pytest.mark.parametrize("storage", STORAGES)
def test_splits_are_joined_by_number_and_what_is_missing_is_said(tmp_path, storage):
    bag = tmp_path / "bag"
    bag.mkdir()
    for part in range(12):
        entries = poses(TRACK_M[50 * part :][:50], first=50 * part)
        (file,) = files_of(write_bag(tmp_path / f"part_{part}", entries, storage, "file"))
        file.rename(bag / file.name)
    flight = read_flight(bag, field())
    assert flight.position_m == pytest.approx(TRACK_M)
    assert "no metadata.yaml" in flight.notes[0]

    (tmp_path / "part_5" / "metadata.yaml").rename(bag / "metadata.yaml")
    next(bag.glob("part_5.*")).unlink()
    flight = read_flight(bag, field())
    assert len(flight.time_s) == 550
    assert "lists part_5." in flight.notes[0] and "gap" in flight.notes[1]


@pytest.mark.parametrize(
    ("storage", "compression"), [("sqlite3", "none"), ("mcap", "none"), ("mcap", "storage")]
)
def test_a_bag_that_is_cut_off_gives_what_is_whole(tmp_path, storage, compression):
    track_m = np.tile(np.r_[TRACK_M, TRACK_M[::-1]], (4, 1))
    (file,) = files_of(write_bag(tmp_path / "bag", poses(track_m), storage, compression))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 3])
    flight = read_flight(file, field())
    assert len(track_m) / 5 < len(flight.time_s) < len(track_m)
    assert flight.position_m == pytest.approx(track_m[np.rint(10 * flight.time_s).astype(int)])
    assert "cut off" in flight.notes[0]


def test_a_bag_without_definitions_is_read_and_one_without_messages_is_named(tmp_path):
    (file,) = files_of(write_bag(tmp_path / "bag", poses(TRACK_M), "sqlite3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("DROP TABLE message_definitions")
        assert read_flight(file, field()).position_m == pytest.approx(TRACK_M)
        database.execute("DELETE FROM messages")
    with pytest.raises(InputError, match=r"no message with a vehicle's position.*/u1/pose"):
        read_flight(file)
    with pytest.raises(InputError, match="no readable message"):
        read_flight(write_bag(tmp_path / "empty", []))


def test_of_two_vehicles_none_is_guessed_and_a_setpoint_is_no_vehicle(tmp_path):
    entries = [*poses(TRACK_M, "/a/pose"), *poses(-TRACK_M, "/b/pose"), *poses(TRACK_M, "/goal")]
    bag = write_bag(tmp_path / "bag", entries)
    with pytest.raises(InputError, match=r"2 vehicles.*'a', 'b'"):
        read_flight(bag)
    assert read_flight(bag, field(), uav="b").position_m == pytest.approx(-TRACK_M)
    assert read_flight(bag, field(uavs=[{"id": "a"}])).uav == "a"


def test_a_stamp_from_1970_is_outvoted_and_a_loop_restarts_the_track(tmp_path):
    stamps_s = START_S - 500 + np.arange(600) % 300 / 10
    stamps_s[100] = 3.0
    entries = [
        ("/u1/pose", START_S + slot / 10, pose(stamp_s, TRACK_M[slot]))
        for slot, stamp_s in enumerate(stamps_s)
    ]
    flight = read_flight(write_bag(tmp_path / "bag", entries))
    assert flight.time_s[-1] == pytest.approx(59.9)
    assert np.flatnonzero(flight.restarts).tolist() == [300]


@pytest.mark.parametrize(
    ("topic", "geoid_m"), [("/mavros/global_position/global", 47.34), ("/ap/navsat", 0)]
)
def test_each_stack_s_altitude_datum_gives_the_same_height(tmp_path, topic, geoid_m):
    site = field(origin={"lat": 47.397742, "lon": 8.545594, "alt_amsl_m": 488})
    times_s = START_S + np.arange(5)
    entries = [(topic, t, fix(t, 47.397742, 8.545594, 488 + 30 + geoid_m)) for t in times_s]
    flight = read_flight(write_bag(tmp_path / "bag", entries), site)
    assert flight.position_m == pytest.approx(np.tile((0, 0, 30), (5, 1)), abs=0.5)


def test_a_vehicle_s_own_origin_is_not_taken_for_the_site_s(tmp_path):
    bag = write_bag(tmp_path / "bag", poses(TRACK_M, "/mavros/local_position/pose"))
    with pytest.raises(InputError, match=r"no latitude and longitude.*--move-to"):
        read_flight(bag, field())
    assert read_flight(bag, field(), move_to=(5, 6)).position_m[0] == pytest.approx((5, 6, 30))


@pytest.mark.parametrize("storage", STORAGES)
def test_memory_follows_the_poses_and_not_the_camera(tmp_path, storage):
    def entries():
        for topic, time_s, sent in poses(TRACK_M[:60]):
            yield topic, time_s, sent
            yield "/camera", time_s, picture(time_s, 10**6)

    bag = write_bag(tmp_path / "bag", entries(), storage)
    read_flight(write_bag(tmp_path / "small", poses(TRACK_M)))  # loads the libraries
    tracemalloc.start()
    flight = read_flight(bag)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(flight.time_s) == 60 and peak_bytes < 15e6
