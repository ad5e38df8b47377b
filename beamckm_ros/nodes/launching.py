"""A plan's processes as ROS 2 launch actions. Only the launch files import this."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.demo import Demo
from beamckm_ros.nodes.plan import BAD_INPUT, RESTART_AFTER_S, Plan, Process, plan_site

Arguments = dict[str, tuple[str | None, str]]  # name: (default, description)

SITE: Arguments = {
    "site": (None, "The site file"),
    "only": ("", "Roles, such as controller, or nodes, separated by commas; empty for all"),
    "channel": ("", "Simulate RSS from a map of this source; empty if there are real receivers"),
}
FLIGHT: Arguments = {
    "out": ("", "Folder for the results; empty for one named by the time"),
    "duration": ("60", "Length of the flight, in seconds"),
}
OVERRIDES: Arguments = {
    "sca": ("", "field, or unrolled to run the model in every slot; empty for the site's"),
    "source": ("", "The map's source; empty for the site's"),
}


def describe(arguments: Arguments, actions: Callable[..., list[Action]]) -> LaunchDescription:
    """Declare the arguments, and call `actions` with their values."""

    def resolve(context: LaunchContext) -> list[Action]:
        try:
            return actions(**{name: context.launch_configurations[name] for name in arguments})
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            raise SystemExit(BAD_INPUT) from None

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=resolve)])


def seconds(duration: str) -> float:
    try:
        return float(duration)
    except ValueError as error:
        raise InputError(f"duration is {duration!r}. Give a number of seconds.") from error


def site_actions(site: str, only: str, **options: str) -> list[Action]:
    """A site's nodes, from the arguments in `SITE`."""
    return node_actions(plan_site(Path(site), only=only.replace(",", " ").split(), **options))


def flight_actions(flight: Demo, network: dict[str, str]) -> list[Action]:
    """A simulated flight's nodes, and then its report."""
    print(f"Starting the nodes on loopback, in ROS domain {network['ROS_DOMAIN_ID']}.")

    def report() -> None:
        if flight.report():
            print(f"The report is {(flight.out / 'report.html').absolute()}")

    return node_actions(flight.plan, network, at_end=report)


def node_actions(
    plan: Plan, environment: dict[str, str] | None = None, at_end: Callable[[], Any] | None = None
) -> list[Action]:
    """What `supervise` does. `at_end` is called once every process has exited."""
    running = {process.name for process in plan.processes}

    def node(process: Process) -> Node:
        def on_exit(event: Any, context: LaunchContext) -> list[Action]:
            running.discard(process.name)
            if at_end and not running:
                at_end()
            ends = plan.ends_with or event.returncode == BAD_INPUT
            return (
                [Shutdown(reason=f"{process.name} exited")]
                if ends and not context.is_shutdown
                else []
            )

        return Node(
            executable=process.program[0],
            arguments=process.program[1:],
            ros_arguments=process.ros_arguments,
            name=process.name,
            exec_name=process.name,
            additional_env=environment,
            output="screen",
            on_exit=on_exit,
            respawn=not plan.ends_with,
            respawn_delay=RESTART_AFTER_S,
        )

    return [node(process) for process in plan.processes]
