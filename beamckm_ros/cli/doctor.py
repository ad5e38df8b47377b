"""The command that says why things do not work."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.text import Text

from beamckm_ros.errors import InputError

if TYPE_CHECKING:
    from beamckm_ros.nodes.findings import Finding

COLOURS = {"ok": "green", "note": "yellow", "problem": "bold red"}
LONGEST_LISTEN_S = 600


def doctor(
    site: Annotated[Path | None, typer.Argument(help="A site file to check too.")] = None,
    listen: Annotated[
        float, typer.Option(help="Seconds to listen to the site's UAVs and nodes; 0 for none.")
    ] = 3,
) -> None:
    """Check the install, a site and its live topics. The exit code is 1 if there is a problem."""
    from beamckm_ros.nodes.findings import install_findings, site_findings
    from beamckm_ros.nodes.plan import plan_site
    from beamckm_ros.site import load_site

    if not 0 <= listen <= LONGEST_LISTEN_S:
        raise InputError(f"--listen is {listen:g}. Give 0 to {LONGEST_LISTEN_S} seconds.")
    loaded = site and load_site(site)
    problems = _show("Install", install_findings())
    if site and loaded:
        problems += _show("Site", site_findings(site, loaded))
        if loaded.uavs and listen:
            from beamckm_ros.nodes.live_check import live_findings

            problems += _show("Live", live_findings(plan_site(site), listen))
    raise typer.Exit(min(problems, 1))


def _show(title: str, findings: Iterable["Finding"]) -> int:
    """Gives the number of problems."""
    console, problems = Console(soft_wrap=True), 0
    console.print(title, style="bold")
    for level, text in findings:
        console.print(Text.assemble((f"  {level:8}", COLOURS[level]), text))
        problems += level == "problem"
    return problems
