"""Whether a simulated flight may start."""

from collections.abc import Collection

from rclpy.node import Node

from beamckm_ros.nodes import topics
from beamckm_ros.site import Site


def missing_nodes(node: Node, site: Site, uavs: list[str], linked: Collection[str]) -> list[str]:
    """What is not there yet, in words."""
    missing = [f"a link to {uav}" for uav in uavs if uav not in linked]
    for station in site.stations:
        if not node.count_publishers(topics.APPLIED.name(station.id)):
            missing.append(f"the driver of {station.id}")
    truths = [topics.TRUE_POSE.name(uav) for uav in uavs]
    if not all(map(node.count_publishers, truths)):
        missing.append("the channel")
    if not all(map(node.count_subscribers, truths)):
        missing.append("the recorder")
    return missing
