"""Attach a site's nodes to PX4, in SITL or on a vehicle, as `beamckm run --poses px4` does."""

from functools import partial

from launch import LaunchDescription

from beamckm_ros.nodes.launching import OVERRIDES, SITE, describe, site_actions


def generate_launch_description() -> LaunchDescription:
    return describe(SITE | OVERRIDES, partial(site_actions, poses="px4"))
