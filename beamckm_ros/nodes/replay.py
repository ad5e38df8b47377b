"""Playing a recorded flight through a site's real nodes."""

from pathlib import Path

import yaml

from beamckm_ros.files import atomic_path
from beamckm_ros.flights.flight import Flight
from beamckm_ros.flights.placing import check_near, parse_move_to
from beamckm_ros.flights.reading import naming, read_flight
from beamckm_ros.nodes.demo import MUNICH, new_folder
from beamckm_ros.nodes.plan import Plan, Process, load_site_with, plan_site
from beamckm_ros.site import Site, load_site


def site_file_of(name: Path) -> Path:
    return MUNICH / "site.yaml" if name == Path("demo") and not name.is_file() else name


def flight_to_play(site: Site, bag: str | Path, uav: str, move_to: str) -> Flight:
    flight = read_flight(bag, site, uav or None, parse_move_to(move_to))
    with naming(Path(bag)):
        check_near(site, flight.position_m, 0)
    return flight


def plan_replay(
    site_file: Path, bag: Path, out: Path | None, uav: str = "", move_to: str = "", **overrides: str
) -> tuple[Plan, Path]:
    """The nodes, a player and a recorder, and the folder that they write to."""
    site_file = site_file_of(site_file)
    flight = flight_to_play(load_site(site_file), bag, uav, move_to)
    out = new_folder(out, "replay", "site.yaml")
    bench_file, recording = out.absolute() / "site.yaml", out.absolute() / "bag"
    uav_id = _write_bench(load_site_with(site_file, **overrides), uav or flight.uav, bench_file)
    nodes = plan_site(bench_file)
    playing = {"site": str(site_file.absolute()), "bag": str(bag.absolute()), "id": uav_id}
    more = [
        Process("recorder", "recorder", {"site": str(bench_file), "bag": str(recording)}),
        Process("player", "player", {**playing, "uav": uav, "move_to": move_to}),
    ]
    return Plan(nodes.site, nodes.processes + more, ends_with="player"), out


def _write_bench(site: Site, vehicle: str, path: Path) -> str:
    """The site with one UAV and no real radio, which a replay must never steer. Gives its id."""
    keys = site.model_dump(mode="json", exclude_unset=True)
    for station in keys["stations"]:
        station.pop("driver", None)
    entry = next((uav for uav in site.uavs if uav.id == vehicle), next(iter(site.uavs), None))
    keys["uavs"] = [entry.model_dump(include={"id", "sigma_m"}) if entry else {"id": "replayed"}]
    with atomic_path(path) as scratch:
        scratch.write_text(yaml.safe_dump(keys, sort_keys=False), encoding="utf-8")
    return keys["uavs"][0]["id"]
