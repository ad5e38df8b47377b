"""Which processes a site needs. The command line and the launch files both start these."""

import importlib.util
import json
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.source import Stream
from beamckm_ros.flights.live.sources import inputs_of
from beamckm_ros.nodes.install import explain_missing
from beamckm_ros.site import Site, load_site

RESTART_AFTER_S = 1.0
BAD_INPUT = 2  # an exit code that no restart will cure


@dataclass(frozen=True)
class Process:
    role: str
    name: str
    parameters: dict[str, str | float]

    @property
    def program(self) -> list[str]:
        # -P: a checkout in the working directory must not hide the installed package.
        return [sys.executable, "-P", "-m", "beamckm_ros.nodes", self.role]

    @property
    def ros_arguments(self) -> list[str]:
        arguments = []
        for key, value in self.parameters.items():
            # ROS reads each value as YAML, in which JSON's quotes keep text as it is.
            arguments += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments


@dataclass(frozen=True)
class Plan:
    site: Site
    processes: list[Process]
    # With this set, nothing is restarted and the first process to exit ends the run.
    ends_with: str | None = None

    @property
    def needs_map(self) -> bool:
        return any(process.role == "controller" for process in self.processes)


def load_site_with(site_file: str | Path, poses: str = "", **overrides: str) -> Site:
    """The site, with each UAV's source and those `controller` settings replaced, unless empty."""
    site = load_site(site_file).with_controller(**{k: v for k, v in overrides.items() if v})
    return site.model_copy(update={"uavs": tuple(uav.with_source(poses) for uav in site.uavs)})


def plan_site(
    site_file: Path,
    sca: str = "",
    source: str = "",
    only: Collection[str] = (),
    poses: str = "",
    channel: str = "",
) -> Plan:
    """A site's nodes, or only those with the given roles or names.

    `channel` adds the channel simulator, with the map of that source for the truth.
    """
    site = load_site_with(site_file, poses, sca=sca, source=source)
    if not site.uavs:
        raise InputError(f"{site_file}: there is no UAV to serve. Add `uavs: [{{id: u1}}]`.")

    where, overrides = str(site_file.absolute()), {"sca": sca, "source": source, "poses": poses}

    def process(role: str, owner: str, **more: str) -> Process:
        return Process(role, f"{owner}_{role}", {"site": where, "id": owner, **more})

    controllers = dict.fromkeys(uav.controller for uav in site.uavs)
    processes = [
        *(process("controller", name, **overrides) for name in controllers),
        *(process("driver", station.id) for station in site.stations),
        *(process("agent", uav.id) for uav in site.uavs),
        *(process("bridge", uav.id, poses=poses) for uav in site.uavs if uav.is_bridged),
        Process("viewer", "viewer", {"site": where, **overrides}),
    ]
    if channel:
        site.with_controller(source=channel)  # refuses an unknown one
        processes.append(
            Process("channel", "channel", {"site": where, "source": channel, "poses": poses})
        )
    known = dict.fromkeys([p.role for p in processes] + [p.name for p in processes])
    if unknown := [name for name in only if name not in known]:
        choices = ", ".join(list(known)[:20])
        raise InputError(f"{site_file} has no node {unknown[0]!r}. Choose from {choices}.")
    plan = Plan(site, [p for p in processes if not only or p.role in only or p.name in only])
    _check_sources(site_file, site, [p.name for p in plan.processes])
    if plan.needs_map:
        site.footprints  # noqa: B018  (a bad building file fails here, once, not in each controller)
    return plan


def _check_sources(site_file: Path, site: Site, nodes: Collection[str]) -> None:
    """Refuse what a bridge would, but before the map is built; and two UAVs on one vehicle."""
    owners: dict[str, str] = {}
    for uav in site.uavs:
        if uav.is_bridged and f"{uav.id}_bridge" not in nodes:
            continue  # it runs elsewhere, where its address means something else
        try:
            main = inputs_of(site, uav)[0]
        except InputError as error:
            raise InputError(f"{site_file}: UAV {uav.id!r}: {error}") from error
        name = main.name if isinstance(main, Stream) else "/" + main.names[0].lstrip("/")
        if uav.source == "px4" and not importlib.util.find_spec("px4_msgs"):
            raise InputError(explain_missing(ModuleNotFoundError(name="px4_msgs")))
        if owners.setdefault(name, uav.id) != uav.id:
            raise InputError(
                f"{site_file}: {owners[name]!r} and {uav.id!r} both take their poses from {name}. "
                "Give each its own `namespace`, `topic` or `address`."
            )
