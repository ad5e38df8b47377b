"""A flight's report.html and summary.json."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from beamckm_ros.evaluation import baselines, charts, metrics
from beamckm_ros.evaluation.baselines import Channel
from beamckm_ros.evaluation.recording import Recording
from beamckm_ros.files import atomic_path
from beamckm_ros.maps.channel_map import ChannelMap
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.scenario import Scenario
from beamckm_ros.sim.world import SLOT_S
from beamckm_ros.site import Site

SUMMARY_VERSION = 1
TITLES = {
    "controller": "This controller",
    "pointing": "Nearest station, pointed at the UAV",
    "sweep": "Beam sweep",
    "ideal_sweep": "Ideal sweep: free and never stale",
    "oracle": "Oracle",
}


def write_report(
    site: Site, map_source: str, scenario: Scenario, flight: Recording, out: Path
) -> dict[str, Any]:
    """Score the flight and its baselines on the scenario's true channel. Gives the summary."""
    channel = Channel(site, ChannelMap.load(scenario.truth, site), flight.true_m)
    oracle = channel.oracle()
    services = {
        "controller": channel.served(flight.beams),
        "pointing": channel.pointing(flight.reported_m),
        "sweep": channel.sweep(scenario.rss_sigma_db),
        "ideal_sweep": channel.sweep(scenario.rss_sigma_db, ideal=True),
    }
    summary = {
        "version": SUMMARY_VERSION,
        "site": site.name,
        "uav": flight.uav,
        "map_source": map_source,
        "sca": site.controller.sca,
        "duration_s": round(float(flight.time_s[-1]) + SLOT_S, 1),
        "slots": len(flight.time_s),
        "policies": {
            name: asdict(metrics.score(service, oracle, flight.time_s))
            for name, service in (services | {"oracle": oracle}).items()
        },
        "handovers": [asdict(handover) for handover in flight.handovers],
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html.jinja").render(
        summary=summary,
        scenario=scenario,
        titles=TITLES,
        colours={s.id: charts.station_colour(n) for n, s in enumerate(site.stations)},
        city=charts.city_chart(site, flight.true_m, services["controller"]),
        rates=charts.rate_chart(flight.time_s, {TITLES[k]: v for k, v in services.items()}, oracle),
        baselines=baselines,
        metrics=metrics,
        lost_snr_db=LOST_SNR_DB,
    )
    for name, text in (("report.html", page), ("summary.json", json.dumps(summary, indent=2))):
        with atomic_path(out / name) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
    return summary
