"""Fly Munich and write a bag, report.html and summary.json, as `beamckm demo` does."""

from pathlib import Path

from launch import Action, LaunchDescription

from beamckm_ros.nodes.demo import Demo
from beamckm_ros.nodes.launching import FLIGHT, OVERRIDES, describe, flight_actions, seconds
from beamckm_ros.nodes.loopback import private_network


def actions(out: str, duration: str, sca: str, source: str) -> list[Action]:
    flight = Demo.prepare(Path(out) if out else None, seconds(duration), sca, source)
    return flight_actions(flight, private_network())


def generate_launch_description() -> LaunchDescription:
    return describe(FLIGHT | OVERRIDES, actions)
