"""The command that evaluates recorded and planned flights."""

import itertools
import math
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from beamckm_ros.cli.flying import Source, show_policies
from beamckm_ros.cli.progress import progress_bar
from beamckm_ros.errors import InputError
from beamckm_ros.files import refuse_existing

if TYPE_CHECKING:
    from beamckm_ros.evaluation.outcome import Outcome
    from beamckm_ros.evaluation.replay import Replay

MOST_RUNS = 1000


def replay(
    site: Annotated[Path, typer.Argument(help="The site file, or `demo` for the demo's.")],
    flights: Annotated[
        list[Path], typer.Argument(help="Bags, or .ulg, .bin, .tlog, .plan or .csv files.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="Folder for the results.", show_default="replay-DATE-TIME")
    ] = None,
    uav: Annotated[str, typer.Option(help="Which vehicle, or which topic of a bag.")] = "",
    move_to: Annotated[
        str, typer.Option(help="EAST,NORTH[,UP]: start the flight there, in the site's metres.")
    ] = "",
    trace: Annotated[
        bool, typer.Option("--trace", help="Score against ray tracing. Slow, and then cached.")
    ] = False,
    truth: Annotated[
        Path | None,
        typer.Option(help="Score against this ray-traced map.", show_default="truth.safetensors"),
    ] = None,
    source: Source = "",
    vary: Annotated[
        list[str] | None, typer.Option(help="KEY=A,B: replay with each value of a site key.")
    ] = None,
) -> None:
    """Evaluate flights in a site; write report.html, summary.json and slots.csv."""
    from beamckm_ros.flights.placing import parse_move_to
    from beamckm_ros.flights.reading import naming, read_flight
    from beamckm_ros.nodes.plan import load_site_with
    from beamckm_ros.nodes.replay import site_file_of
    from beamckm_ros.site.loading import with_setting

    if trace and truth:
        raise InputError("--trace and --truth each give the channel. Use one of them.")
    site_file, to_m, choices = site_file_of(site), parse_move_to(move_to), _choices(vary or [])
    if len(flights) * math.prod(map(len, choices.values())) > MOST_RUNS:
        raise InputError(f"That is more than {MOST_RUNS} replays. Vary less at once.")
    stated = load_site_with(site_file, source=source)
    settings = [dict(zip(choices, c, strict=True)) for c in itertools.product(*choices.values())]
    runs = list(itertools.product(flights, settings))
    out = out or Path(time.strftime("replay-%Y%m%d-%H%M%S"))
    folders = [out / _folder(n, path) for n, (path, _) in enumerate(runs, 1)] if runs[1:] else []
    table = "comparison.csv" if folders else "slots.csv"
    refuse_existing(*folders, *(out / name for name in ("report.html", "summary.json", table)))

    from beamckm_ros.evaluation.comparison import comparison_rows, write_comparison
    from beamckm_ros.evaluation.replay import Replay
    from beamckm_ros.evaluation.report import write_replay

    # Every flight and setting is checked before the first map is built.
    replays = []
    for path, setting in runs:
        varied = stated
        for key, value in setting.items():
            varied = with_setting(varied, key, value)
        flight = read_flight(path, varied, uav or None, to_m)
        with naming(path):
            replays.append(Replay.prepare(varied, flight))
    out.mkdir(parents=True, exist_ok=True)

    summaries = {}
    for prepared, (_, setting), folder in zip(replays, runs, folders or [out], strict=True):
        outcome = _run(prepared, site_file, trace, truth)
        summaries[folder.name] = write_replay(outcome, setting, folder)
    if folders:
        write_comparison(stated.name, rows := comparison_rows(summaries), out)
        _show_rows(rows)
    else:
        _show_one(summaries[out.name])
    print(f"The report is {(out / 'report.html').absolute()}")


def _choices(options: list[str]) -> dict[str, list[str]]:
    choices = {}
    for option in options:
        key, _, values = (part.strip() for part in option.partition("="))
        if not key or key in choices or not all(map(str.strip, values.split(","))):
            raise InputError(
                f"--vary is {option[:70]!r}. Give each key once, such as stations.power_dbm=20,30."
            )
        choices[key] = [value.strip() for value in values.split(",")]
    return choices


def _folder(number: int, flight: Path) -> str:
    return f"{number}-" + re.sub(r"[^\w-]+", "_", flight.absolute().stem, flags=re.ASCII)[:40]


def _run(prepared: "Replay", site_file: Path, trace: bool, truth_file: Path | None) -> "Outcome":
    from beamckm_ros.evaluation import truth
    from beamckm_ros.flights.reading import naming
    from beamckm_ros.maps.build import build_map

    site, source = prepared.site, prepared.site.controller.source
    if trace and source == "raytrace":
        raise InputError(f"--trace: {truth.OWN_MAP}. Choose another --source.")
    if truth_file:
        channel = truth.saved_truth(truth_file, site, source)
    elif trace:
        traced = truth.site_to_trace(site, prepared.mapped_m)
        with progress_bar(f"Tracing {len(traced.area.heights_m)} layers a station") as progress:
            origin = "a channel that Sionna RT traced from the site's buildings"
            channel = truth.Truth(build_map(traced, progress=progress), origin)
    else:
        channel = truth.found_truth(site_file, site, source, prepared.mapped_m)
    with progress_bar(f"Mapping {site.name}") as progress:
        channel_map = build_map(site, progress=progress)
    with naming(prepared.flight.name):
        return prepared.run(channel_map, channel)


def _show_one(summary: dict[str, Any]) -> None:
    for note in summary["notes"]:
        print(note)
    if summary["forecast"]:
        print(f"This is a forecast from the site's own map: {summary['channel']}.")
    else:
        show_policies(summary)
    if live := summary["live"]:
        print(
            f"{live['same_beam_pct']:g}% of the {live['decisions']} live decisions came out again."
        )
    if any(stretch["kind"] == "inside a building" for stretch in summary["stretches"]):
        print("The route passes through a building.")
    print(
        f"Of {summary['duration_s']:g} s, {summary['judged_s']:g} are within the map. The link is "
        f"lost for {summary['link']['lost_s']:g} s, and lost or weak for "
        f"{summary['link']['weak_s']:g} s. Handovers: {len(summary['handovers'])}."
    )


def _show_rows(rows: list[dict[str, Any]]) -> None:
    table = Table("Flight", "Settings", "Kind", "bit/s/Hz", "Lost, s", "Handovers")
    for row in rows:
        kind = "forecast" if row["forecast"] else "scored"
        cells = row["flight"], row["settings"], kind, f"{row['rate_bps_per_hz']:.2f}", row["lost_s"]
        table.add_row(*(Text(str(cell), overflow="fold") for cell in (*cells, row["handovers"])))
    Console().print(table)
