"""Both policies beside the beam sweeps, on hard flights and with limited hardware.

usage: link_quality.py CITY.geojson... [--source prior] [--map-error 1] [--truth raytrace]

Each city gets three stations and tours through its open air. The truth comes from the true
buildings, and the controller's map from a copy that is `--map-error` wrong.
"""

import argparse
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from cities import city_site, tour_m

from beamckm_ros import Controller, Report, build_map
from beamckm_ros.evaluation.baselines import Channel
from beamckm_ros.evaluation.metrics import score
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.world import SLOT_S
from beamckm_ros.site.radios import Hardware

SLOTS, FLIGHTS = 1200, 4
POSE_SIGMA_M, POSE_MEMORY, RSS_SIGMA_DB = 1.5, 0.99, 1.2


@dataclass(frozen=True)
class Case:
    speed_mps: float = 10
    climbs: bool = False
    delay_slots: int = 0
    rss_offset_db: float | None = 0  # None: no RSS at all
    hardware: Hardware = field(default_factory=Hardware)


CASES = {
    "10 m/s, level": Case(),
    "25 m/s": Case(speed_mps=25),
    "climbing": Case(climbs=True),
    "100 ms late": Case(delay_slots=1),
    "RSS 6 dB high": Case(rss_offset_db=6),
    "RSS 6 dB low": Case(rss_offset_db=-6),
    "no RSS": Case(rss_offset_db=None),
    **{f"{bits}-bit phases": Case(hardware=Hardware(phase_bits=bits)) for bits in (6, 3, 2, 1)},
    **{f"DFT beams x{n}": Case(hardware=Hardware(dft_codebook=n)) for n in (2, 1)},
}


def fly(controller, channel, true_m, case, rng):
    """The station and beam on the air in each slot. Reports reach the controller late."""
    beams, reports, on_air = [], [], None
    error_m = rng.normal(0, POSE_SIGMA_M, 3)
    for slot, position_m in enumerate(true_m):
        drift_m = rng.normal(0, POSE_SIGMA_M * (1 - POSE_MEMORY**2) ** 0.5, 3)
        error_m = POSE_MEMORY * error_m + drift_m
        rss_dbm = None
        if on_air and case.rss_offset_db is not None:
            snr_db = max(channel.snr_db(slot, on_air.station, on_air.weights), LOST_SNR_DB)
            rss_dbm = channel.site.noise_dbm + snr_db + rng.normal(case.rss_offset_db, RSS_SIGMA_DB)
        reports.append(
            Report(
                "uav", slot * SLOT_S, tuple(position_m + error_m), POSE_SIGMA_M, rss_dbm,
                rss_sequence=on_air and on_air.sequence,
            )
        )  # fmt: skip
        if slot >= case.delay_slots:
            on_air = controller.step(reports[slot - case.delay_slots])
            if on_air.handover:
                controller.confirm(on_air.handover)
                on_air = on_air.handover
        beams.append(on_air and (on_air.station, on_air.weights))
    controller.forget("uav")
    return channel.served(beams)


def figures(site, channel_map, truth, case, policies=("predictive", "paper")):
    """{controller: [flight, (rate, oracle's rate, outage %, ping-pongs a minute)]}."""
    rows, time_s = {}, SLOT_S * np.arange(SLOTS)
    for flight in range(FLIGHTS):
        rng = np.random.default_rng(flight)
        true_m = tour_m(truth.site, case.speed_mps * time_s, case.climbs, rng)
        channel = Channel(site, truth, true_m)
        services = {}
        for policy in policies:
            tuned = site.with_controller(policy=policy, latency_s=case.delay_slots * SLOT_S)
            radios = tuple(s.model_copy(update={"hardware": case.hardware}) for s in site.stations)
            controller = Controller(tuned.model_copy(update={"stations": radios}), channel_map)
            services[policy] = fly(controller, channel, true_m, case, np.random.default_rng(flight))
        services["sweep"] = channel.sweep(RSS_SIGMA_DB)
        services["ideal sweep"] = channel.sweep(RSS_SIGMA_DB, ideal=True)
        oracle = channel.oracle()
        best = score(oracle, oracle, time_s).rate_bps_per_hz
        for name, service in services.items():
            got = score(service, oracle, time_s)
            row = got.rate_bps_per_hz, best, got.outage_pct, got.ping_pongs * 60 / time_s[-1]
            rows.setdefault(name, []).append(row)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cities", nargs="+", type=Path)
    parser.add_argument("--source", default="diffusion")
    parser.add_argument("--truth", choices=("prior", "raytrace"), default="prior")
    parser.add_argument("--map-error", type=float, default=1.0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        worlds = []
        for city in options.cities:
            known = city_site(city, Path(folder), map_error=options.map_error)
            truth = build_map(city_site(city, Path(folder)), options.truth)
            worlds.append((known, build_map(known, options.source), truth))
        print("share % / outage % / ping-pongs a minute")
        for name, case in CASES.items():
            flown = [figures(*world, case) for world in worlds]
            cells = []
            for controller in flown[0]:
                rate, best, outage, ping_pongs = np.mean(
                    [f[controller] for f in flown], axis=(0, 1)
                )
                cells.append(
                    f"{controller} {100 * rate / best:.1f} / {outage:.1f} / {ping_pongs:.1f}"
                )
            print(f"{name:14}", " | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
