"""The list of commands."""

from typing import Annotated

import typer

from beamckm_ros import __version__
from beamckm_ros.cli import doctor, flying, learning, mapping, replaying

app = typer.Typer(
    name="beamckm", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.add_typer(flying.commands)
app.command()(mapping.init)
app.command("map")(mapping.map_site)
app.command()(mapping.world)
app.command()(replaying.replay)
app.command()(doctor.doctor)
app.command()(learning.dataset)
app.command()(learning.train)
app.command()(learning.evaluate)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Beams and handovers for UAVs, from a building map instead of a beam sweep."""
