"""The nodes' ROS parameters: their own few, and those that mirror the site file."""

from collections.abc import Collection
from typing import Any, TypeVar

from pydantic import ValidationError
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.plan import load_site_with
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav
from beamckm_ros.site.section import Section, explain

Settings = TypeVar("Settings", bound=Section)

DESCRIPTIONS = {
    "site": "Path of the site file",
    "id": "Which station, UAV or controller of the site this node is",
    "sca": "Replaces the site's controller.sca, if not empty",
    "source": "Replaces the site's controller.source, if not empty",
    "poses": "Replaces every UAV's source, if not empty",
    "autostart": "Configure and activate without waiting for a lifecycle manager",
    "scenario": "Path of the scenario file",
    "truth": "Path of a saved map that is taken for the true channel",
    "world": "Path of the Gazebo world",
    "mission": "Path of the mission that was written with the world",
    "gui": "Open Gazebo's window",
    "duration_s": "How long to fly",
    "bag": "Folder of the bag",
}


def parameter(node: Node, name: str, default: Any = None) -> Any:
    """Declare a read-only parameter and give its value. Without a default it is required text."""
    descriptor = ParameterDescriptor(description=DESCRIPTIONS[name], read_only=True)
    try:
        value = node.declare_parameter(name, "" if default is None else default, descriptor).value
    except InvalidParameterTypeException as error:
        raise InputError(f"{node.get_name()}: {error}") from error
    if default is None and not value:
        raise InputError(
            f"{node.get_name()}: add `--ros-args -p {name}:=...` ({DESCRIPTIONS[name].lower()})."
        )
    return value


def own_uav(node: Node) -> tuple[Site, Uav]:
    """From the parameters `site`, `poses` and `id`."""
    site_file, uav_id = parameter(node, "site"), parameter(node, "id")
    site = load_site_with(site_file, poses=parameter(node, "poses", ""))
    for uav in site.uavs:
        if uav.id == uav_id:
            return site, uav
    raise InputError(f"{site_file}: `uavs` has no {uav_id!r}. Add it, or correct `id`.")


def settings(node: Node, prefix: str, section: Settings, but: Collection[str] = ()) -> Settings:
    """Declare a section's keys as `PREFIX.KEY`, and give it with the values set at start-up."""
    given = {
        name.removeprefix(f"{prefix}."): override.value
        for name, override in node._parameter_overrides.items()
        if name.startswith(f"{prefix}.")
    }
    if fixed := sorted(given.keys() & but):
        raise InputError(
            f"{node.get_name()}: {prefix}.{fixed[0]} can be set only in the site file."
        )
    try:
        section = section.model_validate(section.model_dump() | given)
    except ValidationError as error:
        raise InputError(f"{node.get_name()}: parameter {prefix}: {explain(error)}") from error
    schemas = section.model_json_schema()["properties"]
    for key, value in section.model_dump(mode="json", exclude=set(but)).items():
        name = f"{prefix}.{key}"
        if node.has_parameter(name):  # from before a lifecycle node read its site again
            node.describe_parameter(name).read_only = False
            node.undeclare_parameter(name)
        node.declare_parameter(name, value, _descriptor(schemas[key]), ignore_override=True)
    return section


def _descriptor(schema: dict[str, Any]) -> ParameterDescriptor:
    rules = schema.get("anyOf", [schema])[0]  # an optional key's rules come before its null
    descriptor = ParameterDescriptor(
        description=schema["description"],
        additional_constraints=" or ".join(rules.get("enum", ())),
        read_only=True,
        dynamic_typing="anyOf" in schema,
    )
    least, most = rules.get("minimum", rules.get("exclusiveMinimum")), rules.get("maximum")
    if least is not None and most is not None:
        if rules["type"] == "integer":
            descriptor.integer_range = [IntegerRange(from_value=least, to_value=most)]
        else:
            span = FloatingPointRange(from_value=float(least), to_value=float(most))
            descriptor.floating_point_range = [span]
    return descriptor


def now_s(node: Node) -> float:
    """The node's clock, which follows `use_sim_time`."""
    return node.get_clock().now().nanoseconds * 1e-9
