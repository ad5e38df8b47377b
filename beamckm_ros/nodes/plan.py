"""Which processes a site needs. The command line and the launch files both start these."""

import json
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from beamckm_ros.errors import InputError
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


def load_site_with(site_file: str | Path, **overrides: str) -> Site:
    """The site, with those `controller` settings replaced that are not empty."""
    return load_site(site_file).with_controller(**{k: v for k, v in overrides.items() if v})


def plan_site(site_file: Path, sca: str = "", source: str = "", only: Collection[str] = ()) -> Plan:
    """A site's controllers, drivers and agents, or only those with the given roles or names."""
    site = load_site_with(site_file, sca=sca, source=source)
    if not site.uavs:
        raise InputError(f"{site_file}: there is no UAV to serve. Add `uavs: [{{id: u1}}]`.")

    def process(role: str, owner: str, **more: str) -> Process:
        parameters = {"site": str(site_file.absolute()), "id": owner, **more}
        return Process(role, f"{owner}_{role}", dict(parameters))

    controllers = dict.fromkeys(uav.controller for uav in site.uavs)
    processes = [
        *(process("controller", owner, sca=sca, source=source) for owner in controllers),
        *(process("driver", station.id) for station in site.stations),
        *(process("agent", uav.id) for uav in site.uavs),
    ]
    known = dict.fromkeys([p.role for p in processes] + [p.name for p in processes])
    if unknown := [name for name in only if name not in known]:
        choices = ", ".join(list(known)[:20])
        raise InputError(f"{site_file} has no node {unknown[0]!r}. Choose from {choices}.")
    plan = Plan(site, [p for p in processes if not only or p.role in only or p.name in only])
    if plan.needs_map:
        site.footprints  # noqa: B018  (a bad building file fails here, once, not in each controller)
    return plan
