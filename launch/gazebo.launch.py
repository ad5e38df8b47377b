"""Fly a site's UAVs in Gazebo, on simulated time, as `beamckm gazebo` does."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.nodes.gazebo_flight import prepare, private_simulation
from beamckm_ros.nodes.launching import FLIGHT, OVERRIDES, describe, flight_actions, seconds

ARGUMENTS = {
    "site": ("", "The site file; empty for the demo's"),
    "mission": ("", "A plan, log or CSV for each UAV, separated by colons; empty for a tour"),
    "channel": ("", "The source of the map that is taken for the true channel"),
    "gui": ("false", "true opens Gazebo's window"),
    **FLIGHT,
    **OVERRIDES,
}


def actions(
    site: str, mission: str, channel: str, gui: str, out: str, duration: str, **overrides: str
) -> list[Action]:
    flight = prepare(
        Path(site) if site else None,
        [Path(name) for name in mission.split(":") if name],
        Path(out) if out else None,
        seconds(duration),
        channel,
        gui.lower() in ("true", "1"),
        **overrides,
    )
    return flight_actions(flight, private_simulation())


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, actions)
