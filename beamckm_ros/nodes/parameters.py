"""The nodes' ROS parameters. Everything else is in the site file."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from beamckm_ros.errors import InputError

DESCRIPTIONS = {
    "site": "Path of the site file",
    "id": "Which station, UAV or controller of the site this node is",
    "sca": "Replaces the site's controller.sca, if not empty",
    "source": "Replaces the site's controller.source, if not empty",
    "autostart": "Configure and activate without waiting for a lifecycle manager",
    "scenario": "Path of the scenario file",
    "duration_s": "How long to fly",
    "bag": "Folder of the bag",
}


def parameter(node: Node, name: str, default: Any = None) -> Any:
    """Declare a read-only parameter and give its value. Without a default it is required text."""
    descriptor = ParameterDescriptor(description=DESCRIPTIONS[name], read_only=True)
    try:
        value = node.declare_parameter(name, "" if default is None else default, descriptor).value
    except InvalidParameterTypeException as error:
        raise InputError(f"{node.get_name()}: {error}") from error
    if default is None and not value:
        raise InputError(
            f"{node.get_name()}: add `--ros-args -p {name}:=...` ({DESCRIPTIONS[name].lower()})."
        )
    return value


def now_s(node: Node) -> float:
    """The node's clock, which follows `use_sim_time`."""
    return node.get_clock().now().nanoseconds * 1e-9
