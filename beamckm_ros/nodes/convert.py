"""To and from ROS messages.

Only this module fills in their fields: an `int` or `np.float32` in a `float64` field is sent as
garbage, without an error.
"""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Header

from beamckm_ros.control.protocol.messages import (
    Beam,
    Command,
    Link,
    Measurement,
    Status,
    Step,
    no_weights,
)
from beamckm_ros.errors import InputError
from beamckm_ros.flights.live.fields import seconds
from beamckm_ros.flights.live.source import Fix
from beamckm_ros.msg import BeamCommand, HandoverCommand, HandoverStatus, LinkState, Rss
from beamckm_ros.radio.arrays import Weights


def _time(time_s: float) -> Time:
    sec, fraction = divmod(time_s, 1)
    return Time(sec=int(sec), nanosec=int(fraction * 1e9))


def header(time_s: float, frame_id: str = "") -> Header:
    return Header(stamp=_time(time_s), frame_id=frame_id)


def _link_fields(value: Beam | Command | Link | Measurement | Status, time_s: float) -> Any:
    return {
        "header": header(time_s),
        "uav": value.uav,
        "station": value.station,
        "sequence": int(value.sequence),
    }


def _beam_fields(value: Beam | Command, weights: Weights) -> Any:
    return {
        "expiry": _time(value.expiry_s),
        "weights_re": array("d", weights.real.tolist()),
        "weights_im": array("d", weights.imag.tolist()),
    }


def _weights(message: BeamCommand | HandoverCommand) -> Weights:
    if len(message.weights_re) != len(message.weights_im):
        raise InputError("weights_re and weights_im differ in length")
    return np.column_stack([message.weights_re, message.weights_im]).view(complex).ravel()


def _step(message: HandoverCommand | HandoverStatus) -> Step:
    if message.step not in tuple(Step):
        raise InputError("unknown handover step")
    return Step(message.step)


def beam_to_ros(beam: Beam, now_s: float) -> BeamCommand:
    return BeamCommand(**_link_fields(beam, now_s), **_beam_fields(beam, beam.weights))


def beam_from_ros(m: BeamCommand) -> Beam:
    return Beam(m.uav, m.station, m.sequence, seconds(m.expiry), _weights(m))


def command_to_ros(command: Command, now_s: float) -> HandoverCommand:
    weights = command.weights if command.step is Step.PREPARE else no_weights()
    return HandoverCommand(
        **_link_fields(command, now_s), **_beam_fields(command, weights), step=int(command.step)
    )


def command_from_ros(m: HandoverCommand) -> Command:
    return Command(m.uav, m.station, m.sequence, seconds(m.expiry), _step(m), _weights(m))


def status_to_ros(status: Status, now_s: float) -> HandoverStatus:
    return HandoverStatus(
        **_link_fields(status, now_s),
        step=int(status.step),
        accepted=bool(status.accepted),
        reason=status.reason,
    )


def status_from_ros(m: HandoverStatus) -> Status:
    return Status(m.uav, m.station, m.sequence, _step(m), m.accepted, m.reason)


def link_to_ros(link: Link, now_s: float) -> LinkState:
    return LinkState(
        **_link_fields(link, now_s),
        state=link.state,
        predicted_rss_dbm=float(link.predicted_rss_dbm),
        target=link.target,
        handover_sequence=int(link.handover_sequence),
    )


def link_from_ros(m: LinkState) -> Link:
    return Link(
        m.uav, m.station, m.sequence, m.state, m.predicted_rss_dbm, m.target, m.handover_sequence
    )


def measurement_to_ros(measurement: Measurement) -> Rss:
    return Rss(**_link_fields(measurement, measurement.time_s), rss_dbm=float(measurement.rss_dbm))


def measurement_from_ros(m: Rss) -> Measurement:
    return Measurement(m.uav, m.station, m.sequence, seconds(m.header.stamp), m.rss_dbm)


def pose_to_ros(position_m: Sequence[float], time_s: float, frame_id: str = "map") -> PoseStamped:
    message = PoseStamped(header=header(time_s, frame_id))
    point = message.pose.position
    point.x, point.y, point.z = map(float, position_m)
    return message


def fix_to_ros(fix: Fix) -> Odometry:
    """The child frame is the map too, so the velocity is east, north and up."""
    message = Odometry(header=header(fix.stamp_s, "map"), child_frame_id="map")
    message.pose.pose = pose_to_ros(fix.position_m, fix.stamp_s).pose
    message.pose.covariance[:15:7] = (fix.sigma_m or 0) ** 2
    if fix.velocity_mps:
        linear = message.twist.twist.linear
        linear.x, linear.y, linear.z = map(float, fix.velocity_mps)
    else:
        message.twist.covariance[0] = -1
    return message


def position_m(message: PoseStamped) -> tuple[float, float, float]:
    point = message.pose.position
    return point.x, point.y, point.z
