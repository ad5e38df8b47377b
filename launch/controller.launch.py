"""Start a site's controllers, station drivers and UAV agents, as `beamckm run` does."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.nodes.launching import OVERRIDES, SITE, describe, node_actions
from beamckm_ros.nodes.plan import plan_site


def actions(site: str, only: str, **options: str) -> list[Action]:
    return node_actions(plan_site(Path(site), only=only.replace(",", " ").split(), **options))


def generate_launch_description() -> LaunchDescription:
    return describe(SITE | OVERRIDES, actions)
