"""The `controller` section of the site file."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from beamckm_ros.site.section import Section

Source = Literal["diffusion", "prior", "line_of_sight", "raytrace"]


class ControllerSettings(Section):
    """How maps are made, and how beams and handovers are chosen."""

    source: Source = Field("diffusion", description="What makes the map")
    model: Path | None = Field(None, description="A checkpoint to use instead of the shipped one")
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where the model runs"
    )
    sca: Literal["field", "unrolled"] = Field(
        "field", description="Optimise on the compiled map, or through the sampler in every slot"
    )
    handover_timeout_s: float = Field(
        1.0, gt=0, le=60, description="An unanswered handover is given up after this"
    )
