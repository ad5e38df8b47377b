"""Attach a site's nodes to PX4, in SITL or on a vehicle, as `beamckm run --poses px4` does."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.nodes.launching import OVERRIDES, SITE, describe, node_actions
from beamckm_ros.nodes.plan import plan_site


def actions(site: str, only: str, **options: str) -> list[Action]:
    return node_actions(
        plan_site(Path(site), only=only.replace(",", " ").split(), poses="px4", **options)
    )


def generate_launch_description() -> LaunchDescription:
    return describe(SITE | OVERRIDES, actions)
