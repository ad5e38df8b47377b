"""A model's shape, and the named presets."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(max_length=6)]


class ModelConfig(BaseModel):
    """All that rebuilds a model from its weights. The defaults are the `small` preset."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    prior: Literal["multipath", "line_of_sight"] = "multipath"
    aligner: bool = True  # without one, the plausible cities differ building by building
    # "paths": the decoder sees the prior at full resolution, and gives each of its paths a gain.
    # "map": the decoder sees only the latent, and gives the beam's map itself.
    output: Literal["paths", "map"] = "paths"
    tile_cells: int = Field(64, ge=8, le=512)  # the DiT attends within a tile
    norm_groups: int = Field(0, ge=0, le=32)  # none: it would tie a cell's gain to the map's size
    latent_channels: int = Field(4, ge=1, le=64)
    vae_widths: Widths = (8, 16)  # each halves the resolution
    condition_widths: Widths = (32, 64)
    condition_channels: int = Field(32, ge=1, le=256)
    decoder_widths: Widths = (64, 32, 24)  # from the latent's resolution to the map's
    width: int = Field(64, ge=8, le=2048)
    depth: int = Field(2, ge=0, le=48)  # 0 leaves a plain U-Net
    heads: int = Field(2, ge=1, le=32)
    patch: int = Field(2, ge=1, le=8)
    beam_adaln: bool = True
    schedule: Literal["cosine", "linear"] = "cosine"
    predicts: Literal["velocity", "noise"] = "velocity"
    timesteps: int = Field(500, ge=2, le=10_000)
    sampling_steps: int = Field(2, ge=1, le=500)
    probes: int = Field(1, ge=1, le=256)  # beams run to compile one layer
    # The share of its correction to a path that is used on an exact map, where much of what it
    # has learnt is the holes in its traced labels. It grows to 1 with the map's error.
    exact_trust: float = Field(0.5, gt=0, le=1)


_SMALL_MAP = ModelConfig(prior="line_of_sight", aligner=False, output="map", probes=32)

PRESETS = {
    "small": ModelConfig(),
    "paper": ModelConfig(
        prior="line_of_sight",
        aligner=False,
        output="map",
        tile_cells=256,
        norm_groups=8,
        latent_channels=8,
        vae_widths=(64, 128, 256),
        condition_widths=(32, 64, 128),
        decoder_widths=(256, 128, 64, 32),
        width=512,
        depth=12,
        heads=8,
        schedule="linear",
        predicts="noise",
        sampling_steps=10,
        probes=32,
    ),
    # Ablations of `small`, for `beamckm evaluate`.
    "unet": ModelConfig(depth=0, condition_widths=(40, 96), decoder_widths=(96, 40, 24)),
    "no-adaln": ModelConfig(beam_adaln=False),
    "line-of-sight": _SMALL_MAP,
}
