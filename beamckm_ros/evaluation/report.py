"""A flight's report.html and summary.json."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from beamckm_ros.evaluation import baselines, charts, metrics
from beamckm_ros.evaluation.baselines import Channel
from beamckm_ros.evaluation.outcome import Outcome
from beamckm_ros.evaluation.recording import Recording
from beamckm_ros.evaluation.stretches import WEAK_SNR_DB
from beamckm_ros.evaluation.tables import slots_csv
from beamckm_ros.files import atomic_path
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.scenario import Scenario
from beamckm_ros.site import Site
from beamckm_ros.site.building_file import is_osm
from beamckm_ros.templates import render

TITLES = {
    "controller": "This controller",
    "live": "The controller that flew it",
    "paper": "The paper's policy",
    "predictive": "The predictive policy",
    "pointing": "Nearest station, pointed at the UAV",
    "sweep": "Beam sweep",
    "ideal_sweep": "Ideal sweep: free and never stale",
    "oracle": "Oracle",
}


def write_report(
    site: Site, map_source: str, scenario: Scenario, flight: Recording, out: Path
) -> dict[str, Any]:
    """Score a simulated flight and its baselines on the scenario's channel. Gives the summary."""
    channel = Channel(site, ChannelMap.load(scenario.truth, site), flight.true_m)
    services = {"controller": channel.served(flight.beams)}
    services |= channel.baselines(flight.reported_m, scenario.rss_sigma_db)
    outcome = Outcome(
        site, map_source, flight.uav, flight.time_s, flight.true_m, services, channel.oracle(),
        [asdict(handover) for handover in flight.handovers],
        facts=scenario.model_dump(include={"position_sigma_m", "rss_sigma_db"}),
    )  # fmt: skip
    summary = outcome.summary()
    write_files(out, "demo", summary, {}, credit=scenario.credit, **_pictures(outcome))
    return summary


def write_replay(outcome: Outcome, settings: Mapping[str, str], out: Path) -> dict[str, Any]:
    """`settings` are those that replaced the site's. Gives the summary."""
    summary, site = outcome.summary() | {"settings": settings}, outcome.site
    from_osm = site.buildings and is_osm(site.buildings)
    write_files(
        out, "replay", summary, {"slots.csv": slots_csv(outcome)}, **_pictures(outcome),
        link=charts.link_chart(outcome), rss=outcome.fits and charts.rss_chart(outcome),
        headings_deg={station.id: station.heading_deg for station in site.stations},
        credit="Buildings © OpenStreetMap contributors (ODbL)" if from_osm else "",
    )  # fmt: skip
    return summary


def _pictures(outcome: Outcome) -> dict[str, Any]:
    titled = {TITLES[name]: service for name, service in outcome.services.items()}
    return {
        "colours": {s.id: charts.station_colour(n) for n, s in enumerate(outcome.site.stations)},
        "city": charts.city_chart(outcome),
        "rates": outcome.scored and charts.rate_chart(outcome.time_s, titled, outcome.oracle),
    }


def write_files(
    out: Path, page: str, summary: dict[str, Any], tables: dict[str, str], **more: Any
) -> None:
    html = render(
        __package__, f"{page}.html.jinja", summary=summary, titles=TITLES, baselines=baselines,
        metrics=metrics, lost_snr_db=LOST_SNR_DB, weak_snr_db=WEAK_SNR_DB, **more,
    )  # fmt: skip
    texts = tables | {"summary.json": json.dumps(summary, indent=2) + "\n", "report.html": html}
    for name, text in texts.items():
        with atomic_path(out / name) as scratch:
            scratch.write_text(text, "utf-8", errors="replace")  # a file's name may be bytes
