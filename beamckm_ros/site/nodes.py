"""Settings that only the ROS nodes use."""

from typing import Literal

from pydantic import Field

from beamckm_ros.site.section import RosName, Section


class Uav(Section):
    """A UAV that the nodes serve."""

    id: RosName
    source: Literal["pose"] = Field("pose", description="Where its poses come from")


class NodeSettings(Section):
    """The `nodes` section."""
