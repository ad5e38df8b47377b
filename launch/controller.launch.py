"""Start a site's controllers, station drivers and UAV agents, as `beamckm run` does."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.nodes.launching import OVERRIDES, describe, node_actions
from beamckm_ros.nodes.plan import plan_site

ARGUMENTS = {
    "site": (None, "The site file"),
    "only": ("", "Roles (controller, driver, agent) or nodes, separated by commas; empty for all"),
    **OVERRIDES,
}


def actions(site: str, only: str, sca: str, source: str) -> list[Action]:
    return node_actions(plan_site(Path(site), sca, source, only.replace(",", " ").split()))


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, actions)
