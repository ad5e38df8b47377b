"""A flight in Gazebo: a site's nodes on simulated time, with the channel and a recorder."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from beamckm_ros.errors import InputError
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.reading import read_flight
from beamckm_ros.maps.build import build_map
from beamckm_ros.nodes.demo import MUNICH, Demo, check_duration, new_folder
from beamckm_ros.nodes.loopback import private_network
from beamckm_ros.nodes.plan import Plan, Process, plan_site
from beamckm_ros.sim.gazebo import missions
from beamckm_ros.sim.gazebo.sdf import write_world
from beamckm_ros.sim.scenario import Scenario, load_scenario
from beamckm_ros.site import Site

MAX_UAVS = 12  # each takes two processes, of the 64 that loopback discovery finds


def private_simulation() -> dict[str, str]:
    """`private_network`, and the same for Gazebo's own transport."""
    partition = os.environ.get("GZ_PARTITION") or f"beamckm_{uuid.uuid4().hex[:8]}"
    return private_network() | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": partition}


def prepare(
    site_file: Path | None,
    mission_files: Sequence[Path],
    out: Path | None,
    duration_s: float,
    channel: str = "",
    gui: bool = False,
    sca: str = "",
    source: str = "",
) -> Demo:
    """Check everything, and then write the world. Without a site, fly the demo's."""
    check_duration(duration_s)
    is_munich, site_file = not site_file, (site_file or MUNICH / "site.yaml").absolute()
    nodes = plan_site(site_file, sca, source, poses="gazebo")
    site = nodes.site
    munich = load_scenario(MUNICH / "scenario.yaml", site) if is_munich else None
    truth_source = site.with_controller(source=channel or "prior").controller.source
    tracks_m = _tracks_m(site, mission_files, munich, duration_s)
    out = new_folder(out, "gazebo", "world")
    folder = out.absolute() / "world"
    world = write_world(site, folder, {uav: track[0].tolist() for uav, track in tracks_m.items()})
    missions.write_mission(folder / "mission.json", tracks_m)
    if munich and not (channel or mission_files):  # its trace covers one altitude only
        scenario = munich
    else:
        scenario = _own_truth(site, truth_source, folder / "truth.safetensors")
    where = {"site": str(site_file)}
    on_its_clock = [
        *nodes.processes,
        Process("channel", "channel", {**where, "poses": "gazebo", "truth": str(scenario.truth)}),
        Process("recorder", "recorder", {**where, "bag": str(out.absolute() / "bag")}),
    ]
    flight: dict[str, str | float] = {
        "world": str(world),
        "mission": str(folder / "mission.json"),
        "gui": gui,
    }
    processes = [
        Process("gazebo", "gazebo", {**where, **flight, "duration_s": duration_s}),
        *(replace(p, parameters=p.parameters | {"use_sim_time": True}) for p in on_its_clock),
    ]
    scenario = scenario.model_copy(update={"position_sigma_m": 0})
    return Demo(Plan(site, processes, ends_with="gazebo"), out, scenario)


def _tracks_m(
    site: Site, files: Sequence[Path], munich: Scenario | None, duration_s: float
) -> dict[str, Points]:
    if len(site.uavs) > MAX_UAVS:
        raise InputError(
            f"{site.name!r} has {len(site.uavs)} UAVs; Gazebo flies {MAX_UAVS} at most."
        )
    if len(files) > len(site.uavs):
        raise InputError(f"There are more missions than the {len(site.uavs)} in the site's `uavs`.")
    tracks_m = {}
    for number, uav in enumerate(site.uavs):
        if number < len(files):
            flight = read_flight(files[number], site)
            tracks_m[uav.id] = missions.along_flight(site, uav.id, flight, duration_s)
        else:
            route = munich.routes[number] if munich else missions.tour(site, number)
            tracks_m[uav.id] = missions.along_route(site, route, duration_s)
    return tracks_m


def _own_truth(site: Site, source: str, file: Path) -> Scenario:
    truth = build_map(site, source)
    truth.save(file)
    credit = (
        f"The true channel is the `{truth.source}` map of the controller's own buildings, so these "
        "figures flatter the controller."
    )
    return Scenario(truth=file, credit=credit)
