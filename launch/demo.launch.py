"""Fly Munich and write a bag, report.html and summary.json, as `beamckm demo` does."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.demo import Demo
from beamckm_ros.nodes.launching import OVERRIDES, describe, node_actions
from beamckm_ros.nodes.loopback import private_network

ARGUMENTS = {
    "out": ("", "Folder for the results; empty for demo-DATE-TIME"),
    "duration": ("60", "Length of the flight, in seconds"),
    **OVERRIDES,
}


def actions(out: str, duration: str, sca: str, source: str) -> list[Action]:
    try:
        duration_s = float(duration)
    except ValueError as error:
        raise InputError(f"duration is {duration!r}. Give a number of seconds.") from error
    demo, network = (
        Demo.prepare(Path(out) if out else None, duration_s, sca, source),
        private_network(),
    )
    print(f"Starting the nodes on loopback, in ROS domain {network['ROS_DOMAIN_ID']}.")

    def report() -> None:
        if demo.report():
            print(f"The report is {(demo.out / 'report.html').absolute()}")

    return node_actions(demo.plan, network, at_end=report)


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, actions)
