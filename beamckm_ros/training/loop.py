"""The training loop: seeded, resumable, and spread over processes by torchrun."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import distributed, nn

from beamckm_ros.errors import InputError
from beamckm_ros.maps.sources import SHIPPED_MODEL
from beamckm_ros.model.checkpoint import load_model, pick_device, save_model
from beamckm_ros.model.config import PRESETS, ModelConfig
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.training.losses import Losses, Stage
from beamckm_ros.training.resume import restore_state, save_state
from beamckm_ros.training.samples import sample_paths
from beamckm_ros.training.share import Progress, Share

WARM_UP_STEPS = 60
SAVE_EVERY = 100


@dataclass(frozen=True)
class Recipe:
    preset: str = "small"
    steps: int = 16_000
    batch: int = 8  # crops a step, in each process
    learning_rate: float | None = None  # None: the preset's
    surveys: int = 3  # wrong maps made of each sample
    seed: int = 0
    start_from: str | None = None  # a checkpoint to fine-tune; it replaces the preset
    aligner_steps: int = 0  # before `steps`; with none, the aligner is taken as it is


def train(
    data: Path,
    out: Path,
    recipe: Recipe,
    device: str = "auto",
    progress: Callable[[Progress], None] = lambda _: None,
) -> None:
    """Train on a data set and write the checkpoint `out`. Run it again to resume."""
    state_path = out.with_suffix(".state")
    if out.exists() and not state_path.exists():
        raise InputError(f"{out}: exists already. Choose another name, or delete it.")
    with _process_group(device) as (rank, world, place):
        report = progress if rank == 0 else lambda _: None
        model = _new_model(recipe).to(place)
        paths = sample_paths(data)
        share = Share(paths[rank % len(paths) :: world], model, recipe.surveys, report)
        optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.1)
        facts = asdict(recipe) | {"samples": len(paths), "processes": world}
        losses: nn.Module = Losses(model)
        first_step = restore_state(state_path, model, optimiser, facts)
        if world > 1:
            losses = nn.parallel.DistributedDataParallel(losses, find_unused_parameters=True)

        total = recipe.aligner_steps + recipe.steps
        for step in range(first_step, total):
            # Seeded by the step, so that a resumed run is the run that would have been.
            rng = np.random.default_rng([recipe.seed, step, rank])
            torch.manual_seed(int(rng.integers(2**63)))
            stage = _stage(model.config, recipe, step)
            batch = [share.city(rng)] if stage == "aligner" else share.crops(recipe.batch, rng)
            terms = losses(stage, batch, rng)
            optimiser.zero_grad()
            torch.stack(list(terms.values())).sum().backward()
            if stage == "diffusion" and model.config.output == "paths":
                model.condition.trunk.zero_grad()  # the frozen decoder reads it too
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
            optimiser.param_groups[0]["lr"] = _learning_rate(recipe, step)
            optimiser.step()
            if rank == 0 and (step + 1) % SAVE_EVERY == 0:
                save_state(state_path, model, optimiser, facts, step + 1)
            report(Progress(stage, step + 1, total, {k: v.item() for k, v in terms.items()}))
        if rank == 0:
            start = recipe.start_from and Path(recipe.start_from).name
            save_model(model, out, facts | {"start_from": start})
            state_path.unlink(missing_ok=True)


@contextmanager
def _process_group(device: str) -> Iterator[tuple[int, int, torch.device]]:
    """(rank, number of processes, this one's device)."""
    place = pick_device(device)
    if not distributed.is_torchelastic_launched():
        yield 0, 1, place
        return
    if place.type == "cuda":
        place = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(place)
    distributed.init_process_group("nccl" if place.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size(), place
    finally:
        distributed.destroy_process_group()


def _new_model(recipe: Recipe) -> BeamCkmDiff:
    if recipe.start_from:
        model = load_model(Path(recipe.start_from), "cpu").requires_grad_().train()
    elif recipe.preset in PRESETS:
        torch.manual_seed(recipe.seed)
        model = BeamCkmDiff(PRESETS[recipe.preset])
        if model.aligner and not recipe.aligner_steps:
            model.aligner = load_model(SHIPPED_MODEL, "cpu").aligner
    else:
        raise InputError(f"there is no preset {recipe.preset!r}; choose from {', '.join(PRESETS)}")
    if recipe.aligner_steps and not model.aligner:
        raise InputError("this model has no aligner to train. Leave out --aligner-steps.")
    return model


def _stage(config: ModelConfig, recipe: Recipe, step: int) -> Stage:
    step -= recipe.aligner_steps
    if step < 0:
        return "aligner"
    if recipe.start_from:
        return "sampler"
    # The paper's form has only the first two stages.
    vae_until, diffusion_until = (0.08, 0.12) if config.output == "paths" else (0.5, 1.0)
    if step < vae_until * recipe.steps:
        return "vae"
    return "diffusion" if step < diffusion_until * recipe.steps else "sampler"


def _learning_rate(recipe: Recipe, step: int) -> float:
    usual = 3e-4 if recipe.start_from else 1e-4 if recipe.preset == "paper" else 2e-3
    steps = recipe.aligner_steps
    if step >= steps:
        step, steps = step - steps, recipe.steps
    cooling = math.sin(math.pi / 2 * min(1.0, 1.5 * (1 - step / steps))) ** 2
    return (
        (recipe.learning_rate or usual) * min(1.0, (step + 1) / WARM_UP_STEPS) * max(cooling, 0.01)
    )
