"""Start a site's controllers, station drivers and UAV agents, as `beamckm run` does."""

from launch import LaunchDescription

from beamckm_ros.nodes.launching import OVERRIDES, SITE, describe, site_actions


def generate_launch_description() -> LaunchDescription:
    return describe(SITE | OVERRIDES, site_actions)
