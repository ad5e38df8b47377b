"""Each source's readers, on that stack's real message types."""

import math
from dataclasses import replace

import numpy as np
import pytest
from field_site import field
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import common as mavlink
from stack_messages import PLACES, PX4_TOPIC, Vehicle, origin

# isort: split
from rclpy.serialization import serialize_message

from beamckm_ros import InputError, Report
from beamckm_ros.control.motion import Motion
from beamckm_ros.flights.live.doubts import misplacement
from beamckm_ros.flights.live.gazebo import read_odometry
from beamckm_ros.flights.live.local import controller_inputs
from beamckm_ros.flights.live.px4_layout import CDR_HEADER, LAYOUTS, decode
from beamckm_ros.flights.live.sources import inputs_of
from beamckm_ros.nodes.convert import fix_to_ros

BY_GPS = ("px4", "mavros", "ardupilot", "mavlink")
SOURCES = ("pose", "odometry", *BY_GPS, "gazebo")


class Ear:
    """One source, for a vehicle."""

    def __init__(self, source, vehicle=None, site_origin=None, **keys):
        self.source, self.vehicle = source, vehicle or Vehicle()
        if source in ("pose", "odometry"):
            keys = {"topic": next(iter(self.messages())), "offset_m": self.vehicle.home_m} | keys
        uavs = [{"id": "u1", "source": source, **keys}]
        self.site = field(origin=site_origin or origin(self.vehicle.place), uavs=uavs)
        self.uav = self.site.uavs[0]
        self.inputs = () if source == "gazebo" else inputs_of(self.site, self.uav)

    def messages(self, **changes):
        return getattr(replace(self.vehicle, **changes), self.source)()

    def hear(self, messages=None):
        messages = messages or self.messages()
        if self.source == "gazebo":
            return read_odometry(self.uav, messages)
        if self.source == "mavlink":
            return [self.inputs[0].read(m) for m in mavlink.MAVLink(None).parse_buffer(messages)][
                -1
            ]
        for topic, message in messages.items():
            (one,) = [one for one in self.inputs if topic in one.names]
            fix = one.read(serialize_message(message) if one.raw else message)
        return fix


def triples(level, least_up, most_up):
    part = st.floats(-level, level, width=32)
    return st.tuples(part, part, st.floats(least_up, most_up, width=32))


vehicles = st.builds(
    Vehicle,
    place=st.sampled_from(list(PLACES)),
    position_m=triples(3000, 0, 500),
    home_m=triples(3000, -10, 100),
    velocity_mps=triples(30, 1, 10),
    attitude_rad=triples(1, -3, 3),
    sigma_m=st.floats(0.02, 20),
)


@pytest.mark.parametrize("source", SOURCES)
@settings(max_examples=40)
@given(vehicles)
def test_the_same_point_on_earth_gives_the_same_site_position(source, vehicle):
    ear = Ear(source, vehicle)
    # As the controller gets it from the bridge.
    fix = controller_inputs(ear.site, ear.uav)[0].read(fix_to_ros(ear.hear()))
    assert fix.position_m[:2] == pytest.approx(vehicle.position_m[:2], abs=0.02)
    geoid_error_m = 0.6 * (source == "mavros")
    assert fix.position_m[2] == pytest.approx(vehicle.position_m[2], abs=0.01 + geoid_error_m)
    assert fix.stamp_s == vehicle.time_s
    if source == "pose":
        assert fix.velocity_mps is None
    else:
        assert fix.velocity_mps == pytest.approx(vehicle.velocity_mps, abs=0.01)
    if source in ("pose", "gazebo"):
        assert fix.sigma_m is None
    else:
        assert fix.sigma_m == pytest.approx(vehicle.sigma_m, abs=0.001)


@pytest.mark.parametrize("source", BY_GPS)
@pytest.mark.parametrize(
    ("ground_m", "home_up_m", "altitude", "up_m", "doubt"),
    [
        (488, 0, "auto", 30, ""),
        (None, 0, "auto", 30, ""),  # the site does not say how high it is
        (0, 0, "auto", 30, "go by home"),  # or says it wrongly, as a simulator may
        (488, 20, "auto", 30, "go by sea level"),  # from a roof
        (488, 20, "sea_level", 30, ""),
        (488, 20, "home", 10, ""),
    ],
)
def test_a_height_is_right_or_its_doubt_is_named(
    source, ground_m, home_up_m, altitude, up_m, doubt
):
    vehicle = Vehicle(home_m=(40.0, -90.0, home_up_m))
    site_origin = origin("Zurich") | {"alt_amsl_m": ground_m}
    fix = Ear(source, vehicle, site_origin, altitude=altitude).hear()
    assert fix.position_m[2] == pytest.approx(up_m, abs=0.6)
    assert doubt in fix.remark.detail if doubt else fix.remark is None


def test_a_height_is_not_guessed():
    ear = Ear("mavros", site_origin={"lat": 47.4, "lon": 8.5})
    with pytest.raises(InputError, match="no height above home"):
        ear.hear(dict([ear.messages().popitem()]))


def test_an_old_velocity_is_not_used():
    ear = Ear("ardupilot")
    assert ear.hear().velocity_mps
    assert ear.hear(dict([ear.messages(time_s=102).popitem()])).velocity_mps is None


@pytest.mark.parametrize("source", ["pose", "odometry", "px4", "mavros", "ardupilot", "gazebo"])
def test_a_nan_position_is_dropped_and_a_nan_velocity_left_out(source):
    ear = Ear(source)
    with pytest.raises(InputError, match=r"not finite|no position fix"):
        ear.hear(ear.messages(position_m=(math.nan, 0.0, 30.0)))
    assert ear.hear(ear.messages(velocity_mps=(math.nan, 0.0, 0.0))).velocity_mps is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"xy_valid": False}, "not valid"),
        ({"z_valid": False}, "not valid"),
        ({"xy_global": False, "ref_lat": math.nan}, "no global reference"),
        ({"ref_lat": 0.0, "ref_lon": 0.0}, "no position fix"),
        ({"ref_lat": 1e9}, "no position fix"),
    ],
)
def test_px4_s_flags_are_honoured(changes, cause):
    with pytest.raises(InputError, match=cause):
        Ear("px4").hear(Vehicle().px4(**changes))


def test_px4_without_gps_needs_only_an_offset():
    fix = Ear("px4", offset_m=Vehicle().home_m).hear(Vehicle().px4(xy_global=False))
    assert fix.position_m == pytest.approx(Vehicle().position_m, abs=0.5)


@pytest.mark.parametrize(("release", "size"), [("1.14", 188), ("1.15", 204), ("1.16", 220)])
def test_each_px4_release_is_told_by_its_size(release, size):
    newest, record = (
        decode(serialize_message(Vehicle().px4()[PX4_TOPIC])),
        np.zeros(1, LAYOUTS[release]),
    )
    for name in set(newest.dtype.names) & set(record.dtype.names):
        record[name] = newest[name]
    read, data = Ear("px4").inputs[0].read, (CDR_HEADER + record.tobytes())[:size]
    assert read(data) == Ear("px4").hear()
    with pytest.raises(InputError, match="unknown PX4 release"):
        read(data + bytes(8))


@pytest.mark.parametrize("velocity_is_valid", [True, False])
def test_a_reset_makes_no_false_velocity(velocity_is_valid):
    ear, motion = Ear("px4"), None
    for step in range(6):
        vehicle = Vehicle(position_m=(0, 0, 30 + 24 * (step > 2)), velocity_mps=(0.0, 0.0, 0.0))
        fix = ear.hear(vehicle.px4(z_reset_counter=int(step > 2), v_z_valid=velocity_is_valid))
        assert bool(fix.remark) == (step == 3)
        fix = controller_inputs(ear.site, ear.uav)[0].read(fix_to_ros(fix))
        report = Report("u1", step / 4, fix.position_m, velocity_mps=fix.velocity_mps)
        motion = motion or Motion(report)
        motion.update(report)
        assert not motion.velocity_mps.any()
    assert motion.position_m[2] == pytest.approx(54, abs=0.1)


def test_a_gps_without_a_fix_is_dropped():
    messages = Vehicle().ardupilot()
    messages["/ap/navsat"].status.status = -1
    with pytest.raises(InputError, match="no position fix"):
        Ear("ardupilot").hear(messages)


def test_a_second_vehicle_on_a_link_is_not_taken_for_the_first():
    ear = Ear("mavlink")
    ear.hear()
    with pytest.raises(InputError, match="another vehicle"):
        ear.hear(Vehicle().mavlink(system=2))


def test_gazebo_s_first_twist_is_ignored_and_other_text_refused():
    ear = Ear("gazebo")
    assert ear.hear(ear.messages(time_s=0.02)).velocity_mps is None
    for line in (b"[]", b"Warning", b'{"header": {}}'):
        with pytest.raises(InputError, match="not odometry"):
            ear.hear(line)


@pytest.mark.parametrize(
    ("source", "position_m", "cause"),
    [
        ("pose", (20, -70, -30), "north, east, down"),
        ("pose", (-70, 20, 518), "[0, 0, -488]"),
        ("pose", (9000, 20, 30), "offset_m"),
        ("mavlink", (9000, 20, 30), "swapped"),
        ("mavlink", (-70, 20, -47), "alt_amsl_m"),
    ],
)
def test_a_misplaced_pose_names_its_likely_cause(source, position_m, cause):
    ear = Ear(source)
    assert cause in misplacement(ear.site, ear.uav, position_m).detail
    assert not misplacement(ear.site, ear.uav, (-200, 20, -1))
