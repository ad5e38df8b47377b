"""Saying what an install lacks."""

import shlex
import sys

ROS_MODULES = (
    "rclpy", "beamckm_ros.msg", "diagnostic_msgs", "geometry_msgs", "lifecycle_msgs", "nav_msgs",
    "rosgraph_msgs", "sensor_msgs", "std_msgs", "visualization_msgs",
)  # fmt: skip


def explain_missing(error: ModuleNotFoundError) -> str:
    """Name the interpreter: under colcon it is often not the one that the user has in mind."""
    python = shlex.quote(sys.executable)
    if error.name == "px4_msgs":
        return (
            f"{python} cannot import px4_msgs, which `source: px4` needs. Source a workspace that "
            f"holds it, or in the beamckm_ros checkout run: {python} scripts/install_px4_msgs.py. "
            "`source: mavlink` needs neither."
        )
    if error.name in ROS_MODULES:
        return (
            f"{python} cannot import {error.name}. The nodes need ROS 2: source a colcon workspace "
            "that holds beamckm_ros, or install it with pip on x86-64 Linux."
        )
    return (
        f"{python} cannot import {error.name}. In the beamckm_ros checkout, run: "
        f"{python} -m pip install -r requirements.txt"
    )
