"""The `pose` and `odometry` sources: standard messages in a frame of east, north and up."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from beamckm_ros.flights.frames import Points, body_to_world
from beamckm_ros.flights.live.fields import sigmas_m, stamp_s, xyz
from beamckm_ros.flights.live.source import Fix, Inputs, Subscription, unusable
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav


def pose_inputs(_: Site, uav: Uav) -> Inputs:
    def read(message: Any) -> Fix:
        return Fix.checked(stamp_s(message), _position_m(uav, message, message.pose))

    return (Subscription((uav.topic or f"{uav.id}/pose",), "geometry_msgs/msg/PoseStamped", read),)


def odometry_inputs(_: Site, uav: Uav) -> Inputs:
    def read(message: Any) -> Fix:
        pose, twist = message.pose.pose, message.twist
        linear_mps, frame_id = xyz(twist.twist.linear), message.header.frame_id
        velocity_mps: Iterable[float] | None = linear_mps
        if twist.covariance[0] < 0:  # unknown
            velocity_mps = None
        elif not frame_id or message.child_frame_id != frame_id:
            attitude = (pose.orientation.w, *xyz(pose.orientation))
            velocity_mps = world_velocity_mps(linear_mps, attitude)
        errors_m = sigmas_m(message.pose.covariance[:15:7])
        return Fix.checked(
            stamp_s(message), _position_m(uav, message, pose), velocity_mps, errors_m
        )

    return (Subscription((uav.topic or f"{uav.id}/odom",), "nav_msgs/msg/Odometry", read),)


def controller_inputs(site: Site, uav: Uav) -> Inputs:
    """What a controller hears: the UAV's bridge, if it has one."""
    if not uav.is_bridged:
        return pose_inputs(site, uav)
    return odometry_inputs(site, Uav(id=uav.id).model_copy(update={"topic": f"{uav.id}/fix"}))


def world_velocity_mps(body_mps: ArrayLike, attitude_wxyz: ArrayLike) -> Points | None:
    """None if the publisher has left either one unfilled."""
    if not (np.any(body_mps) and np.any(attitude_wxyz)):
        return None
    with np.errstate(all="ignore"):
        return body_to_world(body_mps, attitude_wxyz)


def shifted_m(uav: Uav, local_m: ArrayLike) -> Points:
    return np.add(local_m, uav.offset_m or 0)


def _position_m(uav: Uav, message: Any, pose: Any) -> Points:
    if (frame_id := message.header.frame_id) not in ("", uav.frame_id):
        raise unusable(
            "pose in another frame",
            f"is in {frame_id[:70]!r}, not {uav.frame_id!r}. If that is east, north and up, set "
            "the UAV's `frame_id`, and its `offset_m` unless the origin is the site's.",
        )
    return shifted_m(uav, xyz(pose.position))
