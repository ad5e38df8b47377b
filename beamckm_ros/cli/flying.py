"""The commands that start nodes."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from beamckm_ros.cli.progress import progress_bar
from beamckm_ros.nodes import signals

if TYPE_CHECKING:
    from beamckm_ros.nodes.demo import Demo
    from beamckm_ros.nodes.plan import Plan

Sca = Annotated[str, typer.Option(help="field, or unrolled to run the model in every slot.")]
Source = Annotated[str, typer.Option(help="The map's source, in place of the site's.")]
Duration = Annotated[float, typer.Option(help="Length of the flight, in seconds.")]

commands = typer.Typer()


@commands.command()
def run(
    site: Annotated[Path, typer.Argument(help="The site file.")],
    sca: Sca = "",
    source: Source = "",
    only: Annotated[
        list[str] | None,
        typer.Option(help="Start only this role, such as controller, or node. Repeatable."),
    ] = None,
    poses: Annotated[str, typer.Option(help="Every UAV's source, such as px4.")] = "",
    channel: Annotated[
        str, typer.Option(help="Simulate RSS from a map of this source, such as prior.")
    ] = "",
) -> None:
    """Start a site's controllers, station drivers and UAV agents. Ctrl-C stops them."""
    _exit_on_ctrl_c()
    from beamckm_ros.nodes.plan import plan_site
    from beamckm_ros.nodes.supervisor import supervise

    plan = plan_site(site, sca, source, only or (), poses, channel)
    _get_ready(plan)
    raise typer.Exit(supervise(plan))


@commands.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(help="Folder for the results.", show_default="demo-DATE-TIME")
    ] = None,
    duration: Duration = 60,
    sca: Sca = "",
    source: Source = "",
) -> None:
    """Fly Munich through the ROS 2 nodes; write a bag, report.html and summary.json."""
    _exit_on_ctrl_c()
    from beamckm_ros.nodes.demo import Demo
    from beamckm_ros.nodes.loopback import private_network

    _fly(Demo.prepare(out, duration, sca, source), private_network())


@commands.command()
def gazebo(
    site: Annotated[
        Path | None, typer.Argument(help="The site file.", show_default="the demo's")
    ] = None,
    mission: Annotated[
        list[Path] | None,
        typer.Option(help="A plan, log or CSV to fly; one for each UAV.", show_default="a tour"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Folder for the results.", show_default="gazebo-DATE-TIME")
    ] = None,
    duration: Duration = 60,
    channel: Annotated[
        str, typer.Option(help="The source of the map that is taken for the true channel.")
    ] = "",
    gui: Annotated[bool, typer.Option("--gui", help="Open Gazebo's window.")] = False,
    sca: Sca = "",
    source: Source = "",
) -> None:
    """Fly a site's UAVs in Gazebo; write its world, a bag, report.html and summary.json."""
    _exit_on_ctrl_c()
    from beamckm_ros.nodes.gazebo_flight import prepare, private_simulation

    flight = prepare(site, mission or (), out, duration, channel, gui, sca, source)
    _fly(flight, private_simulation())


def _fly(flight: "Demo", network: dict[str, str]) -> None:
    from beamckm_ros.nodes.supervisor import supervise

    _get_ready(flight.plan)
    count, domain = len(flight.plan.processes), network["ROS_DOMAIN_ID"]
    print(f"Starting {count} nodes on loopback, in ROS domain {domain}.", flush=True)
    if code := supervise(flight.plan, network):
        raise typer.Exit(code)
    if summary := flight.report():
        show_policies(summary)
        print(f"The report is {(flight.out / 'report.html').absolute()}")
    else:
        print("Stopped before take-off, so there is no report.")


def _exit_on_ctrl_c() -> None:
    """Until the nodes start. A progress bar may have hidden the cursor."""
    signals.exit_at_once(first=Console(stderr=True).show_cursor)


def _get_ready(plan: "Plan") -> None:
    """Fail once, here, if ROS is missing, and build the map with every core before it is wanted."""
    for module in ("rclpy", "beamckm_ros.msg"):
        importlib.import_module(module)
    if plan.needs_map:
        with progress_bar(f"Mapping {plan.site.name}") as progress:
            from beamckm_ros.maps.build import build_map

            build_map(plan.site, progress=progress)


def show_policies(summary: dict[str, Any]) -> None:
    from beamckm_ros.evaluation.report import TITLES

    table = Table("Beams chosen by", "Share of oracle", "Outage", "Handovers")
    for name, figures in summary["policies"].items():
        share = "–" if figures["share_pct"] is None else f"{figures['share_pct']:.1f}%"
        table.add_row(
            TITLES[name], share, f"{figures['outage_pct']:.1f}%", str(figures["handovers"])
        )
    Console().print(table)
