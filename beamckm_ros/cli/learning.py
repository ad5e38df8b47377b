"""The commands that make and score a model."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from beamckm_ros.cli.progress import progress_bar
from beamckm_ros.errors import InputError
from beamckm_ros.files import atomic_path

if TYPE_CHECKING:
    from beamckm_ros.training.share import Progress

Data = Annotated[Path, typer.Argument(help="A folder made by `beamckm dataset`.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]

LOG_EVERY = 100
SEEN_SAMPLES = 8


def dataset(
    sources: Annotated[list[Path], typer.Argument(help="Cities as GeoJSON, or site files.")],
    out: Annotated[Path, typer.Option(help="Folder for the samples.")],
    samples: Annotated[int, typer.Option(min=1, help="Stations to trace.")] = 64,
    layers: Annotated[int, typer.Option(min=1, max=32, help="Heights for each station.")] = 2,
    rays: Annotated[
        int, typer.Option(min=1000, max=30_000_000, help="For each height.")
    ] = 4_000_000,
    seed: Seed = 0,
) -> None:
    """Ray-trace training data with Sionna RT. Run it again to resume."""
    from beamckm_ros.training.dataset import make_dataset

    with progress_bar("Tracing") as progress:
        make_dataset(sources, out, samples, layers, rays, seed, progress)
    print(f"The samples are in {out.absolute()}")


def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The checkpoint to write.")],
    preset: Annotated[str, typer.Option(help="small, paper, or an ablation.")] = "small",
    steps: Annotated[int, typer.Option(min=1, help="Of all stages but the aligner's.")] = 16_000,
    batch: Annotated[int, typer.Option(min=1, help="Crops a step, in each process.")] = 8,
    learning_rate: Annotated[
        float | None, typer.Option(min=0, max=1, show_default="the preset's")
    ] = None,
    surveys: Annotated[int, typer.Option(min=0, help="Wrong maps made of each sample.")] = 3,
    start_from: Annotated[str, typer.Option(help="Fine-tune this checkpoint, or `shipped`.")] = "",
    aligner_steps: Annotated[
        int, typer.Option(min=0, help="First train the aligner; with 0 it is taken as it is.")
    ] = 0,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Train BeamCKMDiff. Run it again to resume; start it with torchrun for several GPUs."""
    from beamckm_ros.maps.sources import SHIPPED_MODEL
    from beamckm_ros.training import loop

    start = str(SHIPPED_MODEL) if start_from == "shipped" else start_from or None
    recent = defaultdict(list)

    def log(progress: "Progress") -> None:
        for name, value in progress.terms.items():
            recent[name].append(value)
        every = LOG_EVERY if progress.terms else 10
        if progress.done % every == 0 or progress.done in (1, progress.total):
            terms = "".join(f"  {name} {fmean(values):.3f}" for name, values in recent.items())
            print(f"{progress.stage} {progress.done}/{progress.total}{terms}", flush=True)
            recent.clear()

    loop.train(
        data,
        out,
        loop.Recipe(preset, steps, batch, learning_rate, surveys, seed, start, aligner_steps),
        device,
        log,
    )


def evaluate(
    data: Data,
    model: Annotated[
        list[Path] | None, typer.Option(help="A checkpoint to score as well. Repeatable.")
    ] = None,
    seen: Annotated[
        Path | None, typer.Option(help="The training data, for the NMSE on unseen beams.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the figures here too, as JSON.")] = None,
    device: Device = "auto",
) -> None:
    """Score the priors, the shipped model and any others on data that they have not seen."""
    from beamckm_ros.evaluation.models import score_maps
    from beamckm_ros.evaluation.sca_modes import compare_sca
    from beamckm_ros.maps.sources import SHIPPED_MODEL
    from beamckm_ros.model.checkpoint import load_model
    from beamckm_ros.training.samples import sample_paths

    samples = sample_paths(data)
    runs = {"exact": (samples, 0.0), "rough": (samples, 1.0)}
    if seen:
        runs["seen"] = (sample_paths(seen)[:SEEN_SAMPLES], 0.0)
    named = {path.stem: path for path in model or []} | {"shipped": SHIPPED_MODEL}
    if len(named) <= len(model or []):
        raise InputError("each --model needs a file name of its own, other than `shipped`.")
    models = {name: load_model(path, device) for name, path in named.items()}
    figures = {}
    for run, (paths, map_error) in runs.items():
        with progress_bar(f"Scoring on {run} maps") as progress:
            figures[run] = score_maps(paths, models, map_error, progress)
    figures["sca"] = compare_sca(samples, models["shipped"])
    _show(figures)
    if out:
        with atomic_path(out) as scratch:
            scratch.write_text(json.dumps({"version": 1} | figures, indent=1) + "\n")


_COLUMNS = {
    "Error, dB": ("exact", "mae_db"),
    "Error, rough map": ("rough", "mae_db"),
    "NMSE, unseen beams": ("seen", "nmse_db"),
    "NMSE, unseen stations": ("exact", "nmse_db"),
    "Beam loss, dB": ("exact", "beam_loss_db"),
    "Beam loss, rough map": ("rough", "beam_loss_db"),
    "Seconds a layer": ("exact", "layer_s"),
}


def _show(figures: dict[str, dict[str, dict[str, float]]]) -> None:
    maps = Table("Map", *_COLUMNS)
    for name in figures["exact"]:
        values = (figures.get(run, {}).get(name, {}).get(key) for run, key in _COLUMNS.values())
        maps.add_row(Text(name), *("–" if value is None else f"{value:.2f}" for value in values))
    modes = Table("Beam on blocked links", "Loss, dB", "Milliseconds")
    for name, row in figures["sca"].items():
        modes.add_row(name, f"{row['beam_loss_db']:.2f}", f"{1e3 * row['link_s']:.2f}")
    Console().print(maps, modes)
