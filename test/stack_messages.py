"""What each flight stack sends about a vehicle, worked out without the product's conversions."""

import json
import math
from dataclasses import dataclass

import numpy as np
import pyproj
import pytest
from pymavlink.dialects.v20 import common as mavlink
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy")
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import Float64

EARTH = pyproj.Geod(ellps="WGS84")
# Latitude, longitude, ground above sea level, and EGM96's sea level above the ellipsoid.
PLACES = {
    "Zurich": (47.397742, 8.545594, 488.0, 47.34),
    "New York": (40.754, -73.98, 18.0, -32.64),
    "Canberra": (-35.36233, 149.16575, 590.0, 19.44),
    "Taveuni": (-16.8, 179.9995, 40.0, 52.11),
}
PX4_TOPIC = "/fmu/out/vehicle_local_position"
PX4_QOS = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.BEST_EFFORT, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


def origin(place):
    return dict(zip(("lat", "lon", "alt_amsl_m"), PLACES[place], strict=False))


@dataclass(frozen=True)
class Vehicle:
    """In the frame of a site at the place. Each method gives its messages by topic, in order."""

    place: str = "Zurich"
    position_m: tuple = (-70.0, 20.0, 30.0)
    home_m: tuple = (40.0, -90.0, 0.0)
    velocity_mps: tuple = (3.0, -4.0, 1.0)
    attitude_rad: tuple = (0.1, -0.2, 2.0)
    sigma_m: float = 0.8
    time_s: float = 100.0

    def geodetic(self, position_m):
        (lat, lon, ground_m, _), (east_m, north_m, up_m) = PLACES[self.place], position_m
        bearing_deg = math.degrees(math.atan2(east_m, north_m))
        lon, lat, _ = EARTH.fwd(lon, lat, bearing_deg, math.hypot(east_m, north_m))
        return lat, lon, ground_m + up_m

    @property
    def local_m(self):
        return np.subtract(self.position_m, self.home_m)

    def pose(self):
        return {"/local_pose": self._pose(self.local_m)}

    def odometry(self):
        message = self._stamped(Odometry(child_frame_id="base_link"))
        message.pose.pose = self._pose(self.local_m).pose
        message.pose.covariance[[0, 7, 14]] = self.sigma_m**2
        _fill(message.twist.twist.linear, self._body_mps())
        return {"/odom": message}

    def px4(self, **changes):
        message_type = pytest.importorskip("px4_msgs.msg").VehicleLocalPosition
        home, here = self.geodetic(self.home_m), self.geodetic(self.position_m)
        (lat0, lon0), (lat, lon) = np.radians(home[:2]), np.radians(here[:2])
        north = np.cos(lat0) * np.sin(lat) - np.sin(lat0) * np.cos(lat) * np.cos(lon - lon0)
        east = np.cos(lat) * np.sin(lon - lon0)
        scale_m = 6_371_000 / np.sinc(np.arcsin(np.hypot(north, east)) / np.pi)
        flags = ("xy_valid", "z_valid", "v_xy_valid", "v_z_valid", "xy_global", "z_global")
        fields = dict.fromkeys(flags, True) | {
            "timestamp": round(self.time_s * 1e6),
            "x": float(scale_m * north), "y": float(scale_m * east), "z": home[2] - here[2],
            "vx": self.velocity_mps[1], "vy": self.velocity_mps[0], "vz": -self.velocity_mps[2],
            "ref_lat": home[0], "ref_lon": home[1], "ref_alt": home[2],
            "eph": self.sigma_m, "epv": self.sigma_m / 2,
        }  # fmt: skip
        return {PX4_TOPIC: message_type(**fields | changes)}

    def mavros(self):
        return {
            "/mavros/global_position/rel_alt": Float64(data=float(self.local_m[2])),
            "/mavros/local_position/velocity_local": self._twist(),
            "/mavros/global_position/global": self._navsat(PLACES[self.place][3]),
        }

    def ardupilot(self):
        return {
            "/ap/pose/filtered": self._pose(self.local_m, "base_link"),
            "/ap/twist/filtered": self._twist(),
            "/ap/navsat": self._navsat(0),
        }

    def mavlink(self, system=1):
        """Bytes."""
        link = mavlink.MAVLink(None, system, 1)
        lat, lon, amsl_m = self.geodetic(self.position_m)
        where = (round(lat * 1e7), round(lon * 1e7), round(amsl_m * 1e3))
        east, north, up = (round(100 * part) for part in self.velocity_mps)
        position = link.global_position_int_encode(
            round(self.time_s * 1e3), *where, round(self.local_m[2] * 1e3), north, east, -up, 0
        ).pack(link)
        error_mm = round(self.sigma_m * 1e3)
        gps = link.gps_raw_int_encode(0, 3, *where, 99, 99, 0, 0, 12, 0, error_mm, error_mm)
        return position + gps.pack(link) + position

    def gazebo(self):
        """A line of `gz topic --json-output`."""
        message = {
            "header": {"stamp": {"sec": str(int(self.time_s)), "nsec": int(self.time_s % 1 * 1e9)}},
            "pose": {
                "position": _nonzero(self.position_m),
                "orientation": _nonzero(self._attitude().as_quat()),
            },
            "twist": {"linear": _nonzero(self._body_mps())},
        }
        return json.dumps(message).encode()

    def _attitude(self):
        return Rotation.from_euler("xyz", self.attitude_rad)

    def _body_mps(self):
        return self._attitude().inv().apply(self.velocity_mps)

    def _stamped(self, message, frame_id="map"):
        message.header.frame_id = frame_id
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(
            round(self.time_s * 1e9), 10**9
        )
        return message

    def _pose(self, position_m, frame_id="map"):
        message = self._stamped(PoseStamped(), frame_id)
        _fill(message.pose.position, position_m)
        _fill(message.pose.orientation, self._attitude().as_quat())
        return message

    def _twist(self):
        message = self._stamped(TwistStamped(), "base_link")
        _fill(message.twist.linear, self.velocity_mps)
        return message

    def _navsat(self, geoid_m):
        lat, lon, amsl_m = self.geodetic(self.position_m)
        message = NavSatFix(latitude=lat, longitude=lon, altitude=amsl_m + geoid_m)
        message.status.status, message.position_covariance_type = 0, 2
        message.position_covariance[::4] = self.sigma_m**2
        return self._stamped(message, "base_link")


def _fill(part, values):
    for key, value in zip("xyzw", values, strict=False):
        setattr(part, key, float(value))


def _nonzero(values):
    return {key: float(value) for key, value in zip("xyzw", values, strict=False) if value}
