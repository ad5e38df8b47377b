"""Decoding a topic's messages, with the bag's own definitions or without them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

import beamckm_ros
from beamckm_ros.errors import InputError
from beamckm_ros.flights.bags.contents import Topic
from beamckm_ros.flights.live import px4_layout
from beamckm_ros.flights.track import Floats

SAME_CLOCK_S = 1.0

# rosbags has every common type but these.
_GEOGRAPHIC = {
    "GeoPoint": "float64 latitude\nfloat64 longitude\nfloat64 altitude",
    "GeoPose": "GeoPoint position\ngeometry_msgs/Quaternion orientation",
    "GeoPoseStamped": "std_msgs/Header header\nGeoPose pose",
    "GeoPointStamped": "std_msgs/Header header\nGeoPoint position",
}
# These start alike in every release from 1.14.
_PX4_STARTS = {
    "px4_msgs/msg/VehicleGlobalPosition": [
        ("stamps", "2u8"), ("lat", "f8"), ("lon", "f8"), ("alt", "f4"),
    ],
    "px4_msgs/msg/VehicleOdometry": [
        ("stamps", "2u8"), ("pose_frame", "u1"), ("position", "3f4"), ("q", "4f4"),
        ("velocity_frame", "u1"), ("rates_and_variances", "15f4"), ("reset_counter", "u1"),
    ],
}  # fmt: skip
_ODOMETRY_BYTES = range(110, 117)  # before 1.14 it was another message of that name


@cache
def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in _GEOGRAPHIC.items():
        store.register(get_types_from_msg(text, f"geographic_msgs/msg/{name}"))
    return store


@cache
def _own_typestore(type_name: str, definition: str) -> Typestore:
    """For a message of this package: as the bag defines it or, failing that, as installed."""
    installed = (Path(root, "msg", f"{Path(type_name).name}.msg") for root in beamckm_ros.__path__)
    text = definition or next((file.read_text() for file in installed if file.exists()), "")
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg(text, type_name))
    return store


def decoded(topic: Topic) -> Iterator[Any | None]:
    """Each message of a type that has a header; None for one that is damaged."""
    try:
        own = topic.type.startswith("beamckm_ros/")
        store = _own_typestore(topic.type, topic.definition) if own else _typestore()
        store.get_msgdef(topic.type)
    except (TypesysError, KeyError, SyntaxError, RecursionError):
        raise _unknown_layout(topic) from None
    for payload in topic.payloads:
        try:
            yield store.deserialize_cdr(payload, topic.type)
        except (SerdeError, OverflowError):
            yield None


def times_s(topic: Topic, stamps_s: Floats | None = None) -> Floats:
    """On the recorder's clock. A stamp that agrees with it is the more exact of the two."""
    recorded_s = np.array(topic.recorded_ns, float) * 1e-9
    if stamps_s is None:
        return recorded_s
    agrees = np.abs(stamps_s - recorded_s) < SAME_CLOCK_S
    return np.where(agrees, stamps_s, recorded_s) if agrees.mean() > 0.5 else recorded_s


def px4_records(topic: Topic) -> tuple[Floats, NDArray[np.void]]:
    """The times and the fields of a PX4 topic's whole messages."""
    size = mode(map(len, topic.payloads))
    whole = np.array([len(payload) == size for payload in topic.payloads])
    payloads = [payload for payload in topic.payloads if len(payload) == size]
    try:
        layout, header = _px4_layout(topic, payloads[0]), len(px4_layout.CDR_HEADER)
        assert layout.fields
        kinds, offsets = zip(*(field[:2] for field in layout.fields.values()), strict=True)
        offsets = tuple(header + offset for offset in offsets)
        padded: Any = {
            "names": layout.names,
            "formats": kinds,
            "offsets": offsets,
            "itemsize": size,
        }
        return times_s(topic)[whole], np.frombuffer(b"".join(payloads), np.dtype(padded))
    except (TypesysError, ValueError, TypeError, LookupError, AssertionError):
        raise _unknown_layout(topic) from None


def _px4_layout(topic: Topic, payload: bytes) -> np.dtype[Any]:
    """PX4's messages are flat, and CDR aligns them as C does."""
    if topic.definition:
        fields = []
        for name, (_, kind) in get_types_from_msg(topic.definition, topic.type)[topic.type][1]:
            described: Any = kind
            element, count = described if isinstance(described[0], tuple) else ((0, described), ())
            fields.append((name, element[1][0], count))
        return np.dtype(fields, align=True)
    if topic.type.endswith("Odometry") and len(payload) not in _ODOMETRY_BYTES:
        raise ValueError(len(payload))
    if topic.type in _PX4_STARTS:
        return np.dtype(_PX4_STARTS[topic.type], align=True)
    return px4_layout.decode(payload).dtype


def _unknown_layout(topic: Topic) -> InputError:
    return InputError(
        f"{topic.name[:200]} holds a {topic.type} of a layout that is not known here, or is "
        "damaged. Record in MCAP, which stores definitions, or choose another topic with --uav."
    )
