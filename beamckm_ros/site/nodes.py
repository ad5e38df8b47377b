"""Settings that only the ROS nodes use."""

from typing import Literal

from pydantic import Field, model_validator

from beamckm_ros.site.section import RosName, Section


class Uav(Section):
    """A UAV that the nodes serve."""

    id: RosName
    source: Literal["pose"] = Field("pose", description="Where its poses come from")
    frame_id: str = Field("map", description="Poses that name another frame are dropped")
    sigma_m: float = Field(1.5, gt=0, le=100, description="Error of its position, on each axis")
    controller: RosName = Field("main", description="Which controller process serves it")


class NodeSettings(Section):
    """The `nodes` section."""

    beam_lifetime_s: float = Field(
        1.0, ge=0.2, le=60, description="A beam that is not renewed goes off after this"
    )
    retry_s: float = Field(
        0.1, ge=0.01, le=10, description="An unanswered handover step is repeated after this"
    )
    stale_after_s: float = Field(
        0.5, ge=0.05, le=60, description="Without a pose for this long, the beam is a guess"
    )
    forget_after_s: float = Field(
        10.0, gt=0, le=3600, description="Without a pose for this long, the beam is given up"
    )

    @model_validator(mode="after")
    def _check_order(self) -> "NodeSettings":
        if self.forget_after_s <= self.stale_after_s:
            raise ValueError("forget_after_s must be longer than stale_after_s")
        if 3 * self.retry_s > self.beam_lifetime_s:
            raise ValueError("beam_lifetime_s must be at least three times retry_s")
        return self
