"""Writing bags as ROS 2's recorder does, without ROS."""

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
START_S = 1_800_000_000.0


def message(kind, *fields, **named):
    return STORE.types[kind.replace("/", "/msg/")](*fields, **named)


def header(time_s, frame_id="map"):
    stamp = message("builtin_interfaces/Time", *divmod(round(time_s * 1e9), 10**9))
    return message("std_msgs/Header", stamp, frame_id)


def pose(time_s, position_m, frame_id="map"):
    point = message("geometry_msgs/Point", *position_m)
    level = message("geometry_msgs/Quaternion", 0, 0, 0, 1)
    placed = message("geometry_msgs/Pose", point, level)
    return message("geometry_msgs/PoseStamped", header(time_s, frame_id), placed)


def fix(time_s, lat_deg, lon_deg, altitude_m):
    status = message("sensor_msgs/NavSatStatus", 0, 1)
    place = lat_deg, lon_deg, altitude_m
    return message("sensor_msgs/NavSatFix", header(time_s), status, *place, np.zeros(9), 0)


def picture(time_s, size_bytes):
    noise = np.frombuffer(np.random.default_rng(0).bytes(size_bytes), np.uint8)
    return message("sensor_msgs/CompressedImage", header(time_s), "jpeg", noise)


def poses(positions_m, topic="/u1/pose", first=0):
    """(topic, time, message) at 10 Hz."""
    for slot, position_m in enumerate(positions_m, first):
        yield topic, START_S + slot / 10, pose(START_S + slot / 10, position_m)


def write_bag(folder, entries, storage="mcap", compression="none"):
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time_s, sent in entries:
            kind = sent.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], round(time_s * 1e9), STORE.serialize_cdr(sent, kind))
    return folder
