"""A plan's processes as ROS 2 launch actions. Only the launch files import this."""

import sys
from collections.abc import Callable
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.plan import BAD_INPUT, RESTART_AFTER_S, Plan, Process

OVERRIDES = {
    "sca": ("", "field, or unrolled to run the model in every slot; empty for the site's"),
    "source": ("", "The map's source; empty for the site's"),
}


def describe(
    arguments: dict[str, tuple[str | None, str]], actions: Callable[..., list[Action]]
) -> LaunchDescription:
    """Declare each `name: (default, description)`, and call `actions` with their values."""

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
