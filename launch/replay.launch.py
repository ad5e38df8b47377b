"""Play a bag, log or plan through a site's nodes, with no real radio, and record what they do."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.nodes.launching import OVERRIDES, describe, node_actions
from beamckm_ros.nodes.loopback import private_network
from beamckm_ros.nodes.replay import plan_replay

ARGUMENTS = {
    "site": (None, "The site file, or demo for the demo's"),
    "bag": (None, "A bag, log, plan or CSV"),
    "out": ("", "Folder for the new bag; empty for replay-DATE-TIME"),
    "uav": ("", "Which vehicle, or which topic of a bag"),
    "move_to": ("", "EAST,NORTH[,UP]: start the flight there, in the site's metres"),
    **OVERRIDES,
}


def actions(site: str, bag: str, out: str, **options: str) -> list[Action]:
    plan, folder = plan_replay(Path(site), Path(bag), Path(out) if out else None, **options)
    network = private_network()
    print(f"Starting the nodes on loopback, in ROS domain {network['ROS_DOMAIN_ID']}.")
    return node_actions(plan, network, at_end=lambda: print(f"The new bag is {folder / 'bag'}"))


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, actions)
