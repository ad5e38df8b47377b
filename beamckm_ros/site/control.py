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
    map_error: float | None = Field(
        None,
        ge=0,
        le=1.5,
        description="How wrong the buildings are: 0 is exact, 1 is 1 m and 10% in height; "
        "unset, it is estimated from the file",
    )
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where the model runs"
    )
    sca: Literal["field", "unrolled"] = Field(
        "field", description="Optimise on the compiled map, or through the sampler in every slot"
    )
    policy: Literal["predictive", "paper"] = Field(
        "predictive", description="Learn from RSS and look ahead, or use RSS only as a trigger"
    )
    candidates: int = Field(4, ge=1, le=64, description="Stations that one decision looks at")
    latency_s: float = Field(
        0.0, ge=0, le=2, description="From a pose to its beam taking effect; aim this far ahead"
    )
    trigger_snr_db: float = Field(
        20.0, ge=-20, le=80, description="`paper`: look for another station below this SNR"
    )
    trigger_drop_db: float = Field(6.0, gt=0, le=80, description="`paper`: or after this fall")
    hysteresis_db: float = Field(3.0, ge=0, le=40, description="`paper`: the lead a target needs")
    least_dwell_s: float = Field(
        0.2, ge=0, le=60, description="No handover follows another sooner than this"
    )
    handover_timeout_s: float = Field(
        1.0, gt=0, le=60, description="An unanswered handover is given up after this"
    )
