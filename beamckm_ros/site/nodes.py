"""Settings that only the ROS nodes use."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, model_validator

from beamckm_ros.errors import InputError
from beamckm_ros.site.section import RosName, Section

PoseSource = Literal["pose", "odometry", "px4", "mavros", "ardupilot", "mavlink", "gazebo"]

# The keys of a UAV that mean something to some sources only.
SOURCES_OF_KEY = {
    "topic": ("pose", "odometry", "gazebo"),
    "frame_id": ("pose", "odometry"),
    "offset_m": ("pose", "odometry", "px4", "gazebo"),
    "namespace": ("px4", "mavros", "ardupilot"),
    "altitude": ("px4", "mavros", "ardupilot", "mavlink"),
    "address": ("mavlink",),
    "system_id": ("mavlink",),
}


def _check_topic(name: str) -> str:
    if len(name) > 200 or not re.fullmatch(r"/|/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*/?", name, re.ASCII):
        raise ValueError(f"{name[:70]!r} is not a ROS topic or namespace, such as /drone_1/odom")
    return name.rstrip("/") or "/"


RosTopic = Annotated[str, AfterValidator(_check_topic)]
Metres = Annotated[float, Field(ge=-50_000, le=50_000)]


class Receiver(Section):
    """A real receiver on a UAV, which gives bare numbers."""

    topic: RosTopic | None = Field(None, description="A `std_msgs/Float32` topic")
    address: str | None = Field(
        None, max_length=300, description="Or where to listen for text: `PORT` or `HOST:PORT`"
    )
    offset_db: float = Field(0, ge=-300, le=300, description="Added to a reading to give dBm")
    delay_s: float = Field(0, ge=0, le=2, description="How old a reading is when it arrives")
    saturates_dbm: float = Field(
        0, ge=-200, le=50, description="Readings from this up, after the offset, are dropped"
    )

    @model_validator(mode="after")
    def _check_one_input(self) -> "Receiver":
        if (self.topic is None) == (self.address is None) or self.topic == "/":
            raise ValueError("give either a topic or an address")
        return self


class ModemSettings(Section):
    """The radio on a UAV, if it has to be told to hand over."""

    name: str = Field("udp", max_length=64, description="`udp` or a plug-in's")
    address: str = Field("", max_length=300, description="For `udp`, `PORT` or `HOST:PORT`")
    timeout_s: float = Field(0.5, ge=0.01, le=60, description="How long a switch may take")


class Uav(Section):
    """A UAV that the nodes serve."""

    id: RosName
    source: PoseSource = Field("pose", description="Where its poses come from")
    topic: RosTopic | None = Field(None, description="Replaces the source's usual topic")
    frame_id: str = Field("map", description="Poses that name another frame are dropped")
    offset_m: tuple[Metres, Metres, Metres] | None = Field(
        None, description="East, north and up of the vehicle's own origin in the site's frame"
    )
    namespace: RosTopic | None = Field(None, description="Replaces the stack's usual namespace")
    altitude: Literal["auto", "sea_level", "home"] = Field(
        "auto", description="Which of the vehicle's altitudes gives its height"
    )
    address: str = Field("udpin:127.0.0.1:14550", max_length=300, description="Of the MAVLink link")
    system_id: int | None = Field(
        None, ge=1, le=255, description="Which vehicle on the link; unset, the first one heard"
    )
    sigma_m: float = Field(
        1.5,
        gt=0,
        le=100,
        description="Error of its position on each axis, if the source gives none",
    )
    max_rate_hz: float = Field(
        20, ge=1, le=200, description="About the most poses a second that its bridge passes on"
    )
    controller: RosName = Field("main", description="Which controller process serves it")
    receiver: Receiver | None = None
    modem: ModemSettings | None = None

    @model_validator(mode="after")
    def _check_keys_fit_source(self) -> "Uav":
        for key, sources in SOURCES_OF_KEY.items():
            if self.source not in sources and getattr(self, key) != Uav.model_fields[key].default:
                raise ValueError(
                    f"`{key}` is for `source:` {' or '.join(sources)}, not {self.source}"
                )
        if self.topic == "/":
            raise ValueError("`topic` needs a name")
        if self.is_bridged and str(self.topic).lstrip("/") in (f"{self.id}/pose", f"{self.id}/fix"):
            raise ValueError(f"{self.topic} is where its converted poses go; use another topic")
        if self.source == "pose" and self.offset_m and not self.is_bridged:
            raise ValueError(f"/{self.id}/pose is in the site's frame; `offset_m` needs a `topic`")
        return self

    @property
    def is_bridged(self) -> bool:
        """Whether its poses need converting before the controller can use them."""
        own_topic = not self.topic or self.topic.lstrip("/") == f"{self.id}/pose"
        return not (self.source == "pose" and own_topic)

    def with_source(self, source: str) -> "Uav":
        """The same UAV on a source's usual topics. One on PX4 keeps its namespace."""
        if not source or source == self.source == "px4":
            return self
        if source not in get_args(PoseSource):
            known = ", ".join(get_args(PoseSource))
            raise InputError(f"There is no pose source {source[:70]!r}. Choose from {known}.")
        kept: dict[str, Any] = self.model_dump(exclude=set(SOURCES_OF_KEY))
        return Uav.model_validate(kept | {"source": source})


class NodeSettings(Section):
    """The `nodes` section."""

    beam_lifetime_s: float = Field(
        1.0, ge=0.2, le=60, description="A beam that is not renewed expires after this"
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
