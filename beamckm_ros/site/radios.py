"""A station's radio: which beams it can make, and how it is reached."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from beamckm_ros.site.section import Section

MAX_CODEBOOK_BEAMS = 1024

Phases = Annotated[tuple[Annotated[float, Field(ge=-720, le=720)], ...], Field(max_length=256)]


class Hardware(Section):
    """Without any of these, the radio takes any weights."""

    phase_bits: int | None = Field(
        None, ge=1, le=16, description="Equal amplitudes, and phases of this many bits"
    )
    dft_codebook: int | None = Field(
        None, ge=1, le=8, description="Only DFT beams, with this many to a beamwidth on each axis"
    )
    codebook_deg: tuple[Phases, ...] | None = Field(
        None,
        min_length=1,
        max_length=MAX_CODEBOOK_BEAMS,
        description="Only these beams, each a list of the elements' phases",
    )

    @model_validator(mode="after")
    def _check_one_limit(self) -> "Hardware":
        if len(given := [key for key, value in self if value is not None]) > 1:
            raise ValueError(f"{given[0]} and {given[1]} exclude each other; keep one")
        return self


class DriverSettings(Section):
    """`driver: NAME` is short for `driver: {name: NAME}`."""

    name: str = Field("simulated", max_length=64, description="`simulated`, `udp` or a plug-in's")
    address: str = Field("", max_length=500, description="Of the radio; for `udp`, `HOST:PORT`")
    timeout_s: float = Field(0.02, ge=0.001, le=5, description="How long an answer may take")
    wide_for_s: float = Field(
        30, ge=0, le=3600, description="A beam that expires stays on, widened, for this long"
    )

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given
