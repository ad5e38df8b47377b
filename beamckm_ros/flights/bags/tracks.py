"""Choosing a vehicle among a bag's topics."""

import re
from collections import defaultdict
from pathlib import Path

from beamckm_ros.errors import InputError
from beamckm_ros.flights.bags.contents import Contents, Topic
from beamckm_ros.flights.bags.poses import ORIGIN, POSITION_TYPES, tracks_of
from beamckm_ros.flights.bags.radio import BEAM, RSS, radio_log
from beamckm_ros.flights.bags.storage import read_bag
from beamckm_ros.flights.track import Track, best_track
from beamckm_ros.flights.wanted import Wanted

# Where a vehicle is told to be, or is known to be only by a simulator.
_NOT_AN_ESTIMATE = re.compile(
    r"setpoint|goal|target|waypoint|command|cmd|vision_pose|mocap|ground_?truth|true_pose|/in(/|$)"
)
# What a flight stack adds to the vehicle's namespace.
_STACK = re.compile(
    r"/(fmu|mavros|local_position|global_position|navsat|\w+/filtered(?<!odometry/filtered))(/.*)?$"
)


def read_track(path: Path, wanted: Wanted) -> Track:
    contents = read_bag(path, (*POSITION_TYPES, ORIGIN, RSS, BEAM))
    topics = [topic for topic in contents.topics.values() if topic.payloads]
    name, chosen = _vehicle_topics(contents, topics, wanted)
    origins = [topic for topic in topics if topic.type == ORIGIN and _vehicle(topic) == name]
    try:
        track = best_track(tracks_of(chosen, origins))
        radio = radio_log(topics, name)
    except (KeyError, AttributeError) as error:
        raise InputError(
            f"its definitions of messages lack {error}. Choose another topic with --uav."
        ) from error
    assert track
    track.uav, track.radio, track.notes = name, radio, contents.notes + track.notes
    return track


def _vehicle(topic: Topic) -> str:
    namespace, stacks = _STACK.subn("", topic.name)
    if not stacks:
        namespace = namespace.rpartition("/")[0]
    return re.sub(r"^/(model|ap)(/|$)", "", namespace).strip("/")


def _vehicle_topics(
    contents: Contents, topics: list[Topic], wanted: Wanted
) -> tuple[str, list[Topic]]:
    positions = [topic for topic in topics if topic.type in POSITION_TYPES]
    if named := [topic for topic in positions if topic.name in wanted.names]:
        return _vehicle(named[0]), named
    vehicles = defaultdict(list)
    for topic in positions:
        if not _NOT_AN_ESTIMATE.search(topic.name):
            vehicles[_vehicle(topic)].append(topic)
    if not vehicles:
        raise InputError(_why_no_positions(contents))
    names = set(vehicles)
    if not wanted.names:  # a camera's odometry, say, is no second vehicle beside an autopilot
        piloted = {name for name in names if any(_STACK.search(t.name) for t in vehicles[name])}
        names = names & wanted.served or piloted or names
    name = wanted.among(names)
    return name, vehicles[name]


def _why_no_positions(contents: Contents) -> str:
    notes = "".join(f" {note}" for note in contents.notes)
    if not contents.names:
        return f"holds no readable message.{notes} Record the flight again."
    names = ", ".join(name[:100] for name in sorted(contents.names)[:12])
    return (
        f"holds no message with a vehicle's position.{notes} Its topics are {names}. Record a "
        "PoseStamped, Odometry, NavSatFix or VehicleLocalPosition, or name its topic with --uav."
    )
